package server

import "slices"

// Role is what a process does. It is empty until the process shows one.
type Role string

// The roles.
const (
	Master Role = "master"
	Worker Role = "worker"
)

// Process is one process of a server.
type Process struct {
	PID  int
	Role Role
	// Parent is the process that started it, even after that one has died.
	Parent int
	// Build is found from the hash of its executable.
	Build string
	// Config names the arm whose config a worker runs, or a master gives to
	// its next workers.
	Config string
	// ExitExpected is set once it has been asked to end, or if its parent had been
	// when it started.
	ExitExpected bool
}

// Processes is a list of a server's processes.
type Processes []Process

// Where returns the processes for which keep is true.
func (ps Processes) Where(keep func(Process) bool) Processes {
	return slices.DeleteFunc(slices.Clone(ps), func(p Process) bool { return !keep(p) })
}

// Has says whether the pid is among the processes.
func (ps Processes) Has(pid int) bool {
	return slices.ContainsFunc(ps, func(p Process) bool { return p.PID == pid })
}

// Without returns the processes that are not among others.
func (ps Processes) Without(others Processes) Processes {
	return ps.Where(func(p Process) bool { return !others.Has(p.PID) })
}

// Leaders returns the processes that nothing else in the list controls: masters,
// and workers whose master is missing.
func (ps Processes) Leaders() Processes {
	return ps.Where(func(p Process) bool { return p.Role == Master || p.Role == Worker && !ps.Has(p.Parent) })
}
