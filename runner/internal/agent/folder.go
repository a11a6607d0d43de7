package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"github.com/gofrs/flock"

	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/runner/internal/job"
)

// Names within a job's folder.
const (
	specFile    = "job.json"
	ownerFile   = "owner.json"
	journalFile = "journal.jsonl"
	logFile     = "agent.log"
	lockFile    = "lock"
	serversDir  = "servers"
)

// folder is one job's folder on this host.
type folder struct{ hostDir, id string }

func (f folder) path(name string) string { return filepath.Join(f.hostDir, job.JobsDir, f.id, name) }
func (f folder) out() string             { return job.OutDir(f.hostDir, f.id) }

// owner returns the job's process, and whether it still runs.
func (f folder) owner() (process, bool) {
	var p process
	if err := readJSON(f.path(ownerFile), &p); err != nil {
		return p, false
	}
	return p, p.running()
}

// launch starts the job in a session of its own, unless it was started before.
func (f folder) launch(prefix []string, spec job.Spec) error {
	if err := os.MkdirAll(f.out(), 0o700); err != nil {
		return err
	}
	// A launch that lost its SSH connection may still be at work beside its repeat.
	lock := flock.New(f.path(lockFile))
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	if _, err := os.Stat(f.path(specFile)); err == nil {
		return nil
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	log, err := os.Create(f.path(logFile))
	if err != nil {
		return err
	}
	defer log.Close()
	if err := errors.Join(os.WriteFile(f.path(journalFile), nil, 0o600), writeJSON(f.path(specFile), spec)); err != nil {
		return err
	}
	cmd := exec.Command(self, slices.Concat(prefix, []string{commandWork, f.hostDir, f.id})...)
	cmd.Stdout, cmd.Stderr = log, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := startPinned(cmd, spec.CPUs); err != nil {
		return err
	}
	child, err := sample.Find(cmd.Process.Pid)
	if err == nil {
		err = writeJSON(f.path(ownerFile), process{child.PID, child.Start, sample.BootID()})
	}
	if err != nil {
		// Nobody could find the job to stop it.
		return errors.Join(err, cmd.Process.Kill())
	}
	return nil
}

// stop ends the job's process, if it has one.
func (f folder) stop() error {
	p, _ := f.owner()
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if err := p.stop(signal); err != nil {
			return err
		}
	}
	if p.running() {
		return fmt.Errorf("the agent (pid %d) of job %s survives KILL", p.PID, f.id)
	}
	return nil
}

// remove ends the job and its servers, then deletes the folder.
func (f folder) remove() error {
	if err := f.stop(); err != nil {
		return err
	}
	if err := f.killLeftovers(); err != nil {
		return err
	}
	return os.RemoveAll(f.path(""))
}

// killLeftovers kills the servers that a dead job left.
func (f folder) killLeftovers() error {
	servers, err := os.ReadDir(f.path(serversDir))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	for _, entry := range servers {
		err = errors.Join(err, server.KillLeftovers(filepath.Join(f.path(serversDir), entry.Name())))
	}
	return err
}

func readJSON[T any](path string, value *T) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, value)
}

func writeJSON[T any](path string, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return server.Replace(path, data)
}
