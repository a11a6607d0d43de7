package site

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/pqlab/pqlab/runner/internal/agent/twin"
)

const maxOutput = 16 << 10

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
		Path: program, Args: command, Dir: cmp.Or(s.Dir, "/"), Env: append([]string{"PATH=" + twin.UsualPath}, s.Env...),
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
