package primitives

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pqlab/pqlab/builders/lifeline"
)

const (
	// childStopped is CLD_STOPPED.
	childStopped = 5
	// schedClock is CPUCLOCK_SCHED, which counts a process's time on a CPU in ns.
	schedClock = 2
)

// child is a process that runs only when it is told to. The kernel stops it at
// each write to its standard error, so its CPU time at that line is exact.
type child struct {
	cmd  *exec.Cmd
	line *lifeline.Line
	// said is the reading end of its standard error. It does not block.
	said int
}

func startChild(ctx context.Context, env []string, program string, args ...string) (*child, error) {
	var ends [2]int
	if err := unix.Pipe2(ends[:], unix.O_CLOEXEC); err != nil {
		return nil, fmt.Errorf("make a pipe: %w", err)
	}
	stderr := os.NewFile(uintptr(ends[1]), "stderr")
	defer stderr.Close()
	c := &child{cmd: exec.CommandContext(ctx, program, args...), said: ends[0]}
	c.cmd.Env, c.cmd.Stderr, c.cmd.SysProcAttr = env, stderr, &syscall.SysProcAttr{Setpgid: true}
	if err := c.start(stderr); err != nil {
		c.close()
		return nil, fmt.Errorf("start %s: %w", program, err)
	}
	return c, nil
}

func (c *child) start(stderr *os.File) error {
	// A full pipe holds the first line back until the pipe can stop its writer.
	size, err := unix.FcntlInt(uintptr(c.said), unix.F_SETPIPE_SZ, os.Getpagesize())
	if err != nil {
		return err
	}
	if _, err := stderr.Write(make([]byte, size)); err != nil {
		return err
	}
	if c.line, err = lifeline.Attach(c.cmd); err != nil {
		return err
	}
	if err := c.cmd.Start(); err != nil {
		return err
	}
	pid := c.cmd.Process.Pid
	if err := c.line.Tie(pid); err != nil {
		return err
	}
	for _, setting := range [][2]int{{unix.F_SETOWN, pid}, {unix.F_SETSIG, int(unix.SIGSTOP)}, {unix.F_SETFL, unix.O_ASYNC | unix.O_NONBLOCK}} {
		if _, err := unix.FcntlInt(uintptr(c.said), setting[0], setting[1]); err != nil {
			return err
		}
	}
	if err := c.cmd.Process.Signal(unix.SIGSTOP); err != nil {
		return err
	}
	_, err = c.settle()
	return err
}

// runFor lets the child run for d, or until it writes.
func (c *child) runFor(d time.Duration) (string, error) {
	if err := c.cmd.Process.Signal(unix.SIGCONT); err != nil {
		return "", err
	}
	time.Sleep(d)
	if err := c.cmd.Process.Signal(unix.SIGSTOP); err != nil {
		return "", err
	}
	return c.settle()
}

// runToLine lets the child run until it writes.
func (c *child) runToLine() (string, error) {
	if err := c.cmd.Process.Signal(unix.SIGCONT); err != nil {
		return "", err
	}
	return c.settle()
}

// settle waits until the child has stopped or exited, and returns what it wrote.
func (c *child) settle() (string, error) {
	var info unix.Siginfo
	err := error(unix.EINTR)
	for errors.Is(err, unix.EINTR) {
		err = unix.Waitid(unix.P_PID, c.cmd.Process.Pid, &info, unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil)
	}
	if err != nil {
		return "", err
	}
	buffer := make([]byte, os.Getpagesize())
	n, err := unix.Read(c.said, buffer)
	if err != nil && !errors.Is(err, unix.EAGAIN) {
		return "", err
	}
	said := string(bytes.TrimLeft(buffer[:max(n, 0)], "\x00"))
	if info.Code != childStopped {
		return said, errExited
	}
	return said, nil
}

func (c *child) alarm() error { return c.cmd.Process.Signal(unix.SIGALRM) }

func (c *child) cpu() (time.Duration, error) {
	return readClock(int32(^c.cmd.Process.Pid<<3 | schedClock))
}

func (c *child) close() {
	if c.cmd.Process != nil {
		_ = c.cmd.Process.Kill()
		_ = c.cmd.Wait()
	}
	if c.line != nil {
		_ = c.line.Cut()
	}
	_ = unix.Close(c.said)
}
