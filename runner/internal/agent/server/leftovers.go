package server

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"syscall"
	"time"

	"github.com/pqlab/pqlab/runner/internal/agent/sample"
)

const (
	sessionFile = "processes.json"
	// killTimeout bounds the wait for the kernel to end killed processes.
	killTimeout = 10 * time.Second
)

// identity names one process for as long as the host stays up.
type identity struct {
	PID   int    `json:"pid"`
	Start uint64 `json:"start"`
}

func (id identity) find() (sample.Process, bool) {
	p, err := sample.Find(id.PID)
	return p, err == nil && p.Start == id.Start
}

// Signal signals the running process with that pid and start time, or returns
// os.ErrProcessDone. It takes its handle (a pidfd, where the kernel has them) before
// checking the start time, so the pid cannot pass to another process in between.
func Signal(pid int, start uint64, sig syscall.Signal) error {
	handle, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	defer func() { _ = handle.Release() }() // It cannot fail on Unix.
	if found, err := sample.StartTime(pid); err != nil || found != start {
		return os.ErrProcessDone
	}
	return handle.Signal(sig)
}

// savedSession is what a tracker saves for KillLeftovers.
type savedSession struct {
	Boot      string     `json:"boot"`
	Session   int        `json:"session"`
	Processes []identity `json:"processes"`
}

func (r savedSession) save(dir string) error {
	data, err := json.Marshal(r)
	if err != nil {
		return err
	}
	return Replace(filepath.Join(dir, sessionFile), data)
}

// KillLeftovers kills what a dead agent left of the server in dir. It acts only if a
// process saved there still lives with its pid and start time, which proves
// that the session is still the server's; workers born since die with it.
func KillLeftovers(dir string) error {
	path := filepath.Join(dir, sessionFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil {
		return err
	}
	// A file that was renamed into place is empty only after a crash of the
	// host, which no process survives.
	if len(data) == 0 {
		return os.Remove(path)
	}
	var saved savedSession
	if err := json.Unmarshal(data, &saved); err != nil {
		return fmt.Errorf("%s is damaged, so nothing was stopped; end any server that runs from that folder, then remove it: %w", path, err)
	}
	ours := func(id identity) bool {
		p, ok := id.find()
		return ok && p.Session == saved.Session
	}
	if saved.Boot == sample.BootID() && slices.ContainsFunc(saved.Processes, ours) {
		if err := killSession(saved.Session); err != nil {
			return err
		}
	}
	return os.Remove(path)
}

// killSession repeats until the session is empty, since a master replaces any
// worker that dies before it does.
func killSession(session int) error {
	for deadline := time.Now().Add(killTimeout); ; time.Sleep(pollInterval) {
		all, err := sample.All()
		if err != nil {
			return err
		}
		var left []int
		for _, p := range all {
			if p.Session != session || p.Zombie && p.Parent != os.Getpid() {
				continue
			}
			left = append(left, p.PID)
			if p.Zombie {
				reap(p.PID)
			} else if err := Signal(p.PID, p.Start, syscall.SIGKILL); err != nil && !errors.Is(err, os.ErrProcessDone) {
				return fmt.Errorf("kill process %d: %w", p.PID, err)
			}
		}
		if len(left) == 0 {
			return nil
		}
		if time.Now().After(deadline) {
			return fmt.Errorf("processes %v still run %v after KILL", left, killTimeout)
		}
	}
}

// reap collects one exited child. Its CPU time includes the children that it
// had waited for.
func reap(pid int) (cpu time.Duration, ok bool) {
	var usage syscall.Rusage
	got, err := syscall.Wait4(pid, nil, syscall.WNOHANG, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()), err == nil && got == pid
}
