package server

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"syscall"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/sample"
)

// Usage samples the family, with memory or without.
func (f *Family) Usage(memory bool) sample.Usage {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refresh()
	var u sample.Usage
	cpu := f.reaped
	// The masters' child times were read before their workers' own, so a worker
	// that exits now is at worst missed once, never counted twice.
	for _, m := range f.members {
		if m.gone {
			continue
		}
		own, coarse := m.last.CPU()
		cpu += own + m.last.ChildCPU
		f.coarse = f.coarse || coarse || m.last.ChildCPU > 0
		if m.exited {
			continue
		}
		var rss, pss int64
		if memory {
			var err error
			rss, pss, err = m.last.Memory()
			f.note(err)
		}
		switch m.Role {
		case Master:
			u.Masters, u.MasterRSS, u.MasterPSS = u.Masters+1, u.MasterRSS+rss, u.MasterPSS+pss
		case Worker:
			u.Workers, u.WorkerRSS, u.WorkerPSS = u.Workers+1, u.WorkerRSS+rss, u.WorkerPSS+pss
		}
	}
	// Rounding down to ticks can lose a little when a worker exits.
	f.cpu = max(f.cpu, cpu)
	u.CPU, u.Coarse = f.cpu, f.coarse
	return u
}

// note keeps an error, unless it says only that a process has just gone.
func (f *Family) note(err error) {
	if f.trouble == nil && !vanished(err) {
		f.trouble = err
	}
}

func vanished(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ESRCH)
}

// refresh brings the members up to date. It looks again after any change, so
// that it ends on a consistent view.
func (f *Family) refresh() {
	for f.look() {
	}
}

func (f *Family) look() (changed bool) {
	var newcomers []sample.Process
	orphans := false
	for _, m := range f.members {
		if m.gone {
			continue
		}
		if f.update(m) {
			changed = true
			orphans = orphans || m.Role != Worker
		}
		if m.exited || m.Role != Master {
			continue
		}
		children, err := m.last.Children()
		f.note(err)
		for _, pid := range children {
			if known := f.byPID(pid); known != nil && !known.gone {
				continue
			}
			if p, err := sample.Find(pid); err == nil {
				newcomers = append(newcomers, p)
			}
		}
	}
	// Only a dead master's last children can be out of reach of the living.
	if orphans {
		all, err := sample.All()
		f.note(err)
		newcomers = all
	}
	return f.admit(newcomers) || changed
}

// update reads one member again, and says whether it has just exited or gone.
func (f *Family) update(m *member) bool {
	p, err := sample.Find(m.PID)
	if err != nil && !vanished(err) {
		f.note(err)
		return false
	}
	m.gone = err != nil || p.Start != m.id.Start
	if !m.gone {
		m.last = p
		if !p.Zombie {
			f.classify(m)
			return false
		}
		if p.Parent == os.Getpid() {
			if cpu, ok := wait(m.PID); ok {
				f.reaped, m.gone = f.reaped+cpu, true
			}
		}
	}
	f.coarse = true
	if m.exited {
		return m.gone
	}
	m.exited = true
	if m.Role != "" {
		f.emit(time.Now(), m.event(results.EventExit))
	}
	return true
}

// admit makes members of the processes that are of the session and new to us.
func (f *Family) admit(processes []sample.Process) (admitted bool) {
	slices.SortFunc(processes, func(a, b sample.Process) int {
		return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.PID, b.PID))
	})
	for _, p := range processes {
		id := identity{p.PID, p.Start}
		if known := f.byPID(p.PID); p.Session != f.session || known != nil && known.id == id {
			continue
		}
		m := &member{Member: Member{PID: p.PID, Parent: p.Parent, Config: f.config}, id: id, last: p}
		if parent := f.byPID(p.Parent); parent != nil {
			m.Config, m.Dismissed = parent.Config, parent.Dismissed
		}
		f.members, admitted = append(f.members, m), true
	}
	if admitted {
		saved := roster{Boot: sample.BootID(), Session: f.session}
		for _, m := range f.members {
			if !m.gone {
				saved.Processes = append(saved.Processes, m.id)
			}
		}
		f.note(saved.save(f.dir))
	}
	return admitted
}

// classify gives a member its role and build once it shows them.
func (f *Family) classify(m *member) {
	if m.Role != "" {
		return
	}
	role := f.role(m.last)
	if role == "" {
		return
	}
	hash, err := f.hash(m.last.Path("exe"))
	if vanished(err) {
		return
	}
	f.note(err)
	m.Role, m.Build = role, cmp.Or(f.builds[hash], "unknown")
	if role == Master {
		m.Config = f.config
	}
	f.emit(time.Now(), m.event(results.EventSpawn))
}

// Rehash finds the build of a living member again, for one that may have
// executed another binary under its pid, and records it.
func (f *Family) Rehash(pid int) (build string, ok bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refresh()
	m := f.byPID(pid)
	if m == nil || m.exited {
		return "", false
	}
	hash, err := f.hash(m.last.Path("exe"))
	if err != nil {
		f.note(err)
		return "", false
	}
	m.Build = cmp.Or(f.builds[hash], "unknown")
	e := m.event(results.EventCheck)
	e.Detail = "hash of the executable"
	f.emit(time.Now(), e)
	return m.Build, true
}

// Name checks that the file at path has the hash, and names the build of any
// process that is found to run such a file from now on.
func (f *Family) Name(path, hash, build string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	got, err := f.hash(path)
	if err != nil {
		return err
	}
	if got != hash {
		return fmt.Errorf("the binary of build %s has SHA-256 %s, not %s; run the study again, which rebuilds a damaged binary", build, got, hash)
	}
	f.builds[hash] = build
	return nil
}

type fileID struct {
	inode                  uint64
	device, size, modified int64
}

// hash reads each file once, so that no step waits for it.
func (f *Family) hash(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return "", err
	}
	stat := info.Sys().(*syscall.Stat_t)
	id := fileID{stat.Ino, int64(stat.Dev), info.Size(), info.ModTime().UnixNano()}
	if f.hashes[id] == "" {
		sum := sha256.New()
		if _, err := io.Copy(sum, file); err != nil {
			return "", err
		}
		f.hashes[id] = hex.EncodeToString(sum.Sum(nil))
	}
	return f.hashes[id], nil
}
