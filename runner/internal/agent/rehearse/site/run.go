package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pqlab/pqlab/runner/internal/agent/twin"
	"github.com/pqlab/pqlab/runner/internal/sleep"
)

const (
	// commandLimit bounds a start or a test of the config, which for thousands of sites is slow.
	commandLimit = 3 * time.Minute
	// stopLimit is how long a server gets to exit before it is killed.
	stopLimit    = 10 * time.Second
	pollInterval = 20 * time.Millisecond
	maxOutput    = 16 << 10
)

// Outcome is a command's exit status, and what it and the server said.
type Outcome struct {
	Exit   int
	Output string
}

// checkInTwin keeps what signals processes or replaces keys away from a real server.
func checkInTwin() error {
	if !twin.Inside() {
		return errors.New("a user's server is started, stopped and given stand-ins only inside a twin")
	}
	return nil
}

// TestConfig has the binary on disk test the config on disk.
func (s Server) TestConfig(ctx context.Context) (Outcome, error) { return s.run(ctx, s.Test...) }

// Start returns once the server accepts connections, or has failed to start.
func (s Server) Start(ctx context.Context) (Outcome, error) {
	if err := checkInTwin(); err != nil {
		return Outcome{}, err
	}
	if s.Unit != "" {
		return s.startUnit(ctx, "start")
	}
	command := s.Launcher
	if command == nil {
		command = append([]string{s.Binary}, s.Args...)
	}
	mark := s.LogMark()
	p, err := s.launch(command)
	if err != nil {
		return Outcome{Exit: exitCannotRun, Output: err.Error()}, nil
	}
	serves, err := s.awaitServing(ctx, p.exited)
	if serves || err != nil {
		return Outcome{Output: p.output()}, err
	}
	failed := Outcome{Exit: 1}
	if p.exited() {
		failed = p.outcome()
	}
	return Outcome{Exit: cmp.Or(failed.Exit, 1), Output: cmp.Or(p.output(), s.ErrorsSince(mark), neverServed)}, nil
}

const neverServed = "the server started no worker that listens"

func (s Server) startUnit(ctx context.Context, verb string) (Outcome, error) {
	mark := s.LogMark()
	// A rehearsal restarts the unit more often than systemd allows. This fails if the unit is not loaded yet.
	_, _ = s.run(ctx, "systemctl", "reset-failed", "--", s.Unit)
	outcome, err := s.run(ctx, "systemctl", verb, "--", s.Unit)
	if err != nil {
		return outcome, err
	}
	if outcome.Exit == 0 {
		// A unit of the simple type is active before its command has begun.
		ended := func() bool {
			active, err := s.run(ctx, "systemctl", "is-active", "--", s.Unit)
			return err != nil || active.Exit != 0
		}
		if serves, err := s.awaitServing(ctx, ended); serves || err != nil {
			return outcome, err
		}
		outcome = Outcome{Exit: 1, Output: neverServed}
	}
	// systemctl does not pass on the server's own error.
	reason := s.ErrorsSince(mark)
	if test, _ := s.TestConfig(ctx); test.Exit != 0 {
		reason = test.Output
	}
	outcome.Output = strings.TrimSpace(reason + "\n" + outcome.Output)
	return outcome, nil
}

// awaitServing reports false if the command that starts the server has ended and left no process.
func (s Server) awaitServing(ctx context.Context, ended func() bool) (bool, error) {
	for deadline := time.Now().Add(commandLimit); time.Now().Before(deadline); {
		processes, _, err := s.snapshot()
		if err != nil {
			return false, err
		}
		for _, p := range processes {
			if p.serves() {
				return true, nil
			}
		}
		if len(processes) == 0 && ended() {
			// It may have left a daemon since the table was read.
			if again, err := s.processes(); len(again) == 0 {
				return false, err
			}
		}
		if err := sleep.For(ctx, pollInterval); err != nil {
			return false, err
		}
	}
	return false, nil
}

// Stop returns when none of the server's processes is left.
func (s Server) Stop(ctx context.Context) (outcome Outcome, err error) {
	if err := checkInTwin(); err != nil {
		return Outcome{}, err
	}
	if s.Unit != "" {
		if outcome, err = s.run(ctx, "systemctl", "stop", "--", s.Unit); err != nil {
			return outcome, err
		}
	}
	for start := time.Now(); time.Since(start) < 2*stopLimit; {
		processes, err := s.processes()
		if len(processes) == 0 {
			return outcome, err
		}
		for _, p := range processes {
			// A process that has just exited is no error.
			if time.Since(start) > stopLimit {
				_ = syscall.Kill(p.PID, syscall.SIGKILL)
			} else if !p.child {
				_ = syscall.Kill(p.PID, syscall.SIGTERM)
			}
		}
		if err := sleep.For(ctx, pollInterval); err != nil {
			return outcome, err
		}
	}
	return outcome, fmt.Errorf("%s still runs %v after it was killed", s.Name, stopLimit)
}

// Restart goes through systemd if the server has a unit.
func (s Server) Restart(ctx context.Context) (Outcome, error) {
	if err := checkInTwin(); err != nil {
		return Outcome{}, err
	}
	if s.Unit != "" {
		return s.startUnit(ctx, "restart")
	}
	if outcome, err := s.Stop(ctx); err != nil {
		return outcome, err
	}
	return s.Start(ctx)
}

// exitCannotRun is a shell's status for a program that is missing or not for this system.
const exitCannotRun = 127

func (s Server) run(ctx context.Context, command ...string) (Outcome, error) {
	p, err := s.launch(command)
	if err != nil {
		return Outcome{Exit: exitCannotRun, Output: err.Error()}, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, commandLimit, fmt.Errorf("%s did not end in %v", command[0], commandLimit))
	defer cancel()
	select {
	case <-p.done:
		return p.outcome(), nil
	case <-ctx.Done():
		_ = p.cmd.Process.Kill()
		return Outcome{}, context.Cause(ctx)
	}
}

// launched is a command that may leave a daemon, which keeps its output open.
type launched struct {
	cmd *exec.Cmd
	// done closes when it has exited, and drained when nothing holds its output.
	done, drained chan struct{}
	mu            sync.Mutex
	printed       []byte
}

func (s Server) launch(command []string) (*launched, error) {
	program := lookPath(command[0], s.Env, s.Dir)
	if program == "" {
		return nil, fmt.Errorf("%s is missing, or not executable", command[0])
	}
	from, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer to.Close()
	p := &launched{done: make(chan struct{}), drained: make(chan struct{}), cmd: &exec.Cmd{
		Path: program, Args: command, Dir: cmp.Or(s.Dir, "/"), Env: append([]string{"PATH=" + usualPath}, s.Env...),
		Stdout: to, Stderr: to, SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}}
	if err := p.cmd.Start(); err != nil {
		return nil, errors.Join(err, from.Close())
	}
	go func() {
		defer close(p.drained)
		defer from.Close()
		_, _ = io.Copy(p, from)
	}()
	go func() {
		defer close(p.done)
		// ProcessState has the result.
		_ = p.cmd.Wait()
	}()
	return p, nil
}

// Write keeps the end of the output, where an error follows any warnings.
func (p *launched) Write(data []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.printed = append(p.printed, data...)
	p.printed = p.printed[max(0, len(p.printed)-maxOutput):]
	return len(data), nil
}

func (p *launched) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.TrimSpace(strings.ToValidUTF8(string(p.printed), "?"))
}

func (p *launched) exited() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// outcome is that of a command that has exited.
func (p *launched) outcome() Outcome {
	select {
	case <-p.drained:
	case <-time.After(stopLimit):
	}
	if exit := p.cmd.ProcessState.ExitCode(); exit >= 0 {
		return Outcome{Exit: exit, Output: p.output()}
	}
	return Outcome{Exit: 1, Output: strings.TrimSpace(p.output() + "\n" + p.cmd.ProcessState.String())}
}

// LogMark is the present end of the error log.
func (s Server) LogMark() int64 {
	if info, err := os.Stat(s.ErrorLog); err == nil {
		return info.Size()
	}
	return 0
}

var seriousLine = regexp.MustCompile(`(?m)^.* \[(?:emerg|alert|crit)\] .*$`)

// ErrorsSince gives the first serious lines of the error log after a mark.
func (s Server) ErrorsSince(mark int64) string {
	const mostLines, mostBytes = 10, 16 << 20
	// In a container the log is a link to the server's output.
	if info, err := os.Stat(s.ErrorLog); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(s.ErrorLog)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.NewSectionReader(file, mark, mostBytes))
	return strings.Join(seriousLine.FindAllString(string(text), mostLines), "\n")
}
