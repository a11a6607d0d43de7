package server

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/sample"
)

// Role is what a process does. It is empty until the process shows one.
type Role string

// The roles.
const (
	Master Role = "master"
	Worker Role = "worker"
)

// Member is one process of a family.
type Member struct {
	PID  int
	Role Role
	// Parent is the process that started it, even after that one has died.
	Parent int
	// Build is found from the hash of its executable.
	Build string
	// Config names the arm whose config a worker runs, or a master gives to
	// its next workers.
	Config string
	// Dismissed is set once it has been asked to end, or if its parent had been
	// when it started.
	Dismissed bool
}

type member struct {
	Member
	id   identity
	last sample.Process
	// A member that has exited is gone once its parent has waited for it. Until
	// then its CPU time is still its own.
	exited, gone bool
}

// Family follows one server's processes, and is the only way to signal them.
// It is safe for concurrent use.
type Family struct {
	dir    string
	record func(time.Time, results.Event)
	role   func(sample.Process) Role

	mu      sync.Mutex
	session int
	// members has every process ever seen, a parent before its children.
	members []*member
	step    int
	// config is the arm whose config is on disk.
	config string
	hashes map[fileID]string
	builds map[string]string
	// reaped is the CPU time of the members that we waited for, and cpu the
	// greatest total reported.
	reaped, cpu time.Duration
	coarse      bool
	// trouble is the first failure to observe.
	trouble error
}

// NewFamily prepares to follow the server of spec, whose processes role tells
// apart. It makes the calling process a child subreaper.
func NewFamily(spec Spec, role func(sample.Process) Role) (*Family, error) {
	if err := becomeSubreaper(); err != nil {
		return nil, fmt.Errorf("follow a server's processes: %w", err)
	}
	return &Family{
		dir: spec.Dir, record: spec.Record, role: role,
		hashes: map[fileID]string{}, builds: map[string]string{},
	}, nil
}

// Adopt finds the daemon that the caller has just started from binary, a file
// that nothing else runs, and follows its session from now on.
func (f *Family) Adopt(binary string) (pid int, err error) {
	want, err := os.Stat(binary)
	if err != nil {
		return 0, err
	}
	all, err := sample.All()
	if err != nil {
		return 0, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, p := range all {
		// A process that leads no session may still be in ours.
		if p.Parent != os.Getpid() || p.Session != p.PID {
			continue
		}
		if exe, err := os.Stat(p.Path("exe")); err == nil && os.SameFile(exe, want) {
			f.session = p.Session
			f.admit(all)
			f.refresh()
			return p.Session, nil
		}
	}
	return 0, errors.New("its master exited at once")
}

// InStep sets the step that events belong to; 0 is outside any.
func (f *Family) InStep(number int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.step = number
}

// Record records an event of the current step.
func (f *Family) Record(e results.Event) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.emit(time.Now(), e)
}

func (f *Family) emit(at time.Time, e results.Event) {
	e.Step = f.step
	if f.record != nil {
		f.record(at, e)
	}
}

func (m *member) event(kind results.EventKind) results.Event {
	return results.Event{Kind: kind, PID: m.PID, Role: string(m.Role), Build: m.Build}
}

// ConfigOnDisk says whose config a master that starts from now on reads.
func (f *Family) ConfigOnDisk(arm string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refresh()
	f.config = arm
}

// SetConfig says whose config a worker runs, or a master's next workers will.
// It returns the process, or false if it is not of this family.
func (f *Family) SetConfig(pid int, arm string) (Member, bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refresh()
	m := f.byPID(pid)
	if m == nil {
		return Member{}, false
	}
	m.Config = arm
	return m.Member, true
}

// byPID returns the latest member to have had the pid.
func (f *Family) byPID(pid int) *member {
	for _, m := range slices.Backward(f.members) {
		if m.PID == pid {
			return m
		}
	}
	return nil
}

// Living looks at the process table and returns the members that run, oldest first.
func (f *Family) Living() Members {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refresh()
	var living Members
	for _, m := range f.members {
		if !m.exited {
			living = append(living, m.Member)
		}
	}
	return living
}

// Seen returns every member so far, living or not, oldest first.
func (f *Family) Seen() Members {
	f.mu.Lock()
	defer f.mu.Unlock()
	seen := make(Members, len(f.members))
	for i, m := range f.members {
		seen[i] = m.Member
	}
	return seen
}

// Dismiss announces that the members are meant to end, so that it is no fault.
func (f *Family) Dismiss(members Members) { f.setDismissed(members, true) }

// Recall takes a dismissal back.
func (f *Family) Recall(members Members) { f.setDismissed(members, false) }

func (f *Family) setDismissed(members Members, dismissed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, m := range members {
		f.byPID(m.PID).Dismissed = dismissed
	}
}

// Signal sends a signal to a living member and returns when it was sent. It
// is recorded if a step is under way.
func (f *Family) Signal(pid int, sig syscall.Signal) (time.Time, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	name := strings.TrimPrefix(unix.SignalName(sig), "SIG")
	m := f.byPID(pid)
	if m == nil {
		return time.Time{}, fmt.Errorf("%s not sent: process %d is not this server's", name, pid)
	}
	at := time.Now()
	if err := Signal(m.id.PID, m.id.Start, sig); err != nil {
		return at, fmt.Errorf("%s to %s %d: %w", name, m.Role, pid, err)
	}
	if f.step > 0 {
		e := m.event(results.EventSignal)
		e.Signal = name
		f.emit(at, e)
	}
	return at, nil
}

// Faults lists the deaths that nobody asked for, and any failure to observe.
func (f *Family) Faults() []results.Fault {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.refresh()
	var faults []results.Fault
	for _, m := range f.members {
		if m.exited && !m.Dismissed && m.Role != "" {
			faults = append(faults, results.Fault{
				Blame:  results.BlameServer,
				Detail: fmt.Sprintf("%s %d of build %s died unasked", m.Role, m.PID, m.Build),
			})
		}
	}
	if f.trouble != nil {
		faults = append(faults, results.Fault{Blame: results.BlameLab, Detail: "could not observe the server: " + f.trouble.Error()})
	}
	return faults
}

// Members is a list of a family's processes.
type Members []Member

// Where returns the members for which keep is true.
func (ms Members) Where(keep func(Member) bool) Members {
	return slices.DeleteFunc(slices.Clone(ms), func(m Member) bool { return !keep(m) })
}

// Has says whether the pid is among the members.
func (ms Members) Has(pid int) bool {
	return slices.ContainsFunc(ms, func(m Member) bool { return m.PID == pid })
}

// Without returns the members that are not among others.
func (ms Members) Without(others Members) Members {
	return ms.Where(func(m Member) bool { return !others.Has(m.PID) })
}

// Children returns the members of a role that the master started.
func (ms Members) Children(master int, role Role) Members {
	return ms.Where(func(m Member) bool { return m.Parent == master && m.Role == role })
}

// Heads returns the members that take orders from nobody in the list: masters,
// and workers whose master is missing.
func (ms Members) Heads() Members {
	return ms.Where(func(m Member) bool { return m.Role == Master || m.Role == Worker && !ms.Has(m.Parent) })
}
