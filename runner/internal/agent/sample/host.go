package sample

import (
	"fmt"
	"math"
	"time"

	"github.com/prometheus/procfs"
)

// HostCPU has running totals over a set of CPUs. Total includes idle time and
// Steal; Busy includes neither. Interrupts, hard and soft, are part of Busy.
type HostCPU struct {
	Busy, Interrupts, Steal, Total time.Duration
}

// Host reads the totals of the given CPUs, or of the caller's own if none are given.
func Host(cpus []int) (HostCPU, error) {
	cpus, err := orOwn(cpus)
	if err != nil {
		return HostCPU{}, err
	}
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return HostCPU{}, fmt.Errorf("host CPU: %w", err)
	}
	stat, err := proc.Stat()
	if err != nil {
		return HostCPU{}, fmt.Errorf("host CPU: %w", err)
	}
	var sum HostCPU
	for _, n := range cpus {
		cpu, ok := stat.CPU[int64(n)]
		if !ok {
			return HostCPU{}, offline(n)
		}
		busy := inTicks(cpu.User + cpu.Nice + cpu.System + cpu.IRQ + cpu.SoftIRQ)
		sum.Busy += busy
		sum.Interrupts += inTicks(cpu.IRQ + cpu.SoftIRQ)
		sum.Steal += inTicks(cpu.Steal)
		sum.Total += busy + inTicks(cpu.Steal+cpu.Idle+cpu.Iowait)
	}
	return sum, nil
}

func inTicks(seconds float64) time.Duration {
	return time.Duration(math.Round(seconds/tick.Seconds())) * tick
}

func orOwn(cpus []int) ([]int, error) {
	if len(cpus) > 0 {
		return cpus, nil
	}
	return affinity()
}

func offline(cpu int) error {
	return fmt.Errorf("this host has no CPU %d online; choose a CPU set from those that lscpu lists", cpu)
}
