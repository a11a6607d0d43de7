package agent

import (
	"fmt"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

// startPinned starts cmd on the given CPUs, if any. A child inherits the set of
// the thread that forks it, so the Go runtime sees it from its first moment.
// That thread stays pinned and out of use until this process exits.
func startPinned(cmd *exec.Cmd, cpus []int) error {
	if len(cpus) > 0 {
		var set unix.CPUSet
		for _, cpu := range cpus {
			set.Set(cpu)
		}
		runtime.LockOSThread()
		if err := unix.SchedSetaffinity(0, &set); err != nil {
			return fmt.Errorf("pin to CPUs %v: %w; name CPUs that this host has", cpus, err)
		}
	}
	return cmd.Start()
}
