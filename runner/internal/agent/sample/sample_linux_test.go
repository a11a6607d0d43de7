package sample

import (
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func ownCPU(t *testing.T) time.Duration {
	t.Helper()
	var usage syscall.Rusage
	must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

func burn(t *testing.T, cpu time.Duration) {
	t.Helper()
	for until := ownCPU(t) + cpu; ownCPU(t) < until; {
		runtime.Gosched()
	}
}

// The tests that read this process's own CPU time or memory are not parallel.
func TestCPUAgreesWithGetrusage(t *testing.T) {
	burn(t, 200*time.Millisecond)
	before := ownCPU(t)
	self, err := Find(os.Getpid())
	must(t, err)
	got, _ := self.CPU()
	// A running thread's counter can be a scheduler tick behind.
	if after := ownCPU(t); got < before-3*tick || got > after+3*tick {
		t.Errorf("got %v, want between %v and %v", got, before, after)
	}
}

func TestChildIsFollowedFromStartToExit(t *testing.T) {
	t.Parallel()
	cmd := exec.Command("sleep", "60")
	must(t, cmd.Start())
	defer func() { _ = cmd.Process.Kill() }() // It has normally exited.
	child, err := Find(cmd.Process.Pid)
	must(t, err)
	self, err := Find(os.Getpid())
	must(t, err)
	if child.Parent != self.PID || child.Session != self.Session || child.Zombie || child.Start < self.Start {
		t.Errorf("child %+v of %+v", child, self)
	}
	if children, err := self.scanChildren(); err != nil || !slices.Contains(children, child.PID) {
		t.Errorf("children: %v, %v", children, err)
	}
	if start, err := StartTime(child.PID); err != nil || start != child.Start {
		t.Errorf("start time: %v, %v", start, err)
	}

	must(t, cmd.Process.Kill())
	for !child.Zombie {
		time.Sleep(time.Millisecond)
		child, err = Find(child.PID)
		must(t, err)
	}
	if _, err := StartTime(child.PID); err == nil {
		t.Error("a zombie counts as living")
	}
	_ = cmd.Wait()
	if _, err := Find(child.PID); err == nil {
		t.Error("found a process that has gone")
	}
}

func TestMemoryIsInBytes(t *testing.T) {
	const size = 32 << 20
	touched := []byte(strings.Repeat("x", size))
	self, err := Find(os.Getpid())
	must(t, err)
	rss, pss, err := self.Memory()
	if err != nil || pss < size || rss < pss || rss > 32*size {
		t.Errorf("RSS %d, PSS %d, %v", rss, pss, err)
	}
	runtime.KeepAlive(touched)
}

func TestHostCountsOurWork(t *testing.T) {
	before, err := Host(nil)
	must(t, err)
	burn(t, 200*time.Millisecond)
	after, err := Host(nil)
	must(t, err)
	if busy := after.Busy - before.Busy; busy < 50*time.Millisecond || after.Total < after.Busy+after.Steal {
		t.Errorf("from %+v to %+v", before, after)
	}
	if _, err := Host([]int{1 << 20}); err == nil || !strings.Contains(err.Error(), "lscpu") {
		t.Errorf("a CPU that does not exist: %v", err)
	}
}

func TestDescribeKeepsToTheCPUSet(t *testing.T) {
	t.Parallel()
	own, err := affinity()
	must(t, err)
	host, err := Describe([]int{own[0], own[0]}, "127.0.0.1:443")
	must(t, err)
	if host.Threads != 1 || host.Cores != 1 || host.MTU < 1280 || host.MemoryBytes <= 0 || host.Kernel == "" {
		t.Errorf("got %+v", host)
	}
}

func TestCPUModel(t *testing.T) {
	t.Parallel()
	const arm = "processor\t: 0\nCPU implementer\t: 0x41\nCPU part\t: 0xd40\n\nprocessor\t: 1\nCPU implementer\t: 0x99\nCPU part\t: 0x001\n"
	for _, c := range []struct {
		cpuinfo string
		cpu     int
		want    string
	}{
		{arm, 0, "Neoverse-V1"},
		{arm, 1, "implementer 0x99 part 0x001"},
		{"processor\t: 0\nmodel name\t: Some CPU @ 3GHz\n", 0, "Some CPU @ 3GHz"},
		{"", 0, "unknown"},
	} {
		if got := cpuModel(c.cpuinfo, c.cpu); got != c.want {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
