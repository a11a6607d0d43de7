// Package command runs the outside programs that a build needs, so that none
// of them outlives its context, or this process.
package command

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/pqlab/pqlab/builders/lifeline"
)

const tailLines = 20

// Executor runs commands that share a folder, an environment and a log.
type Executor struct {
	Dir string
	// Env is all that a command inherits, apart from PATH and the C locale:
	// a stray CFLAGS or LD_LIBRARY_PATH must not change a build.
	Env []string
	// Log, if set, receives each command line and its output.
	Log io.Writer
	// Graceful interrupts a cancelled command instead of killing its process
	// group. A package manager that is killed leaves the system half set up.
	Graceful bool
}

// Run returns a command's standard output and error, interleaved. The error of
// a failed command holds the end of that text.
func (e Executor) Run(ctx context.Context, name string, args ...string) (string, error) {
	line := strings.Join(append([]string{name}, args...), " ")
	var output bytes.Buffer
	log := logWriter{to: e.Log}
	fmt.Fprintln(&log, "$", line)
	sink := io.MultiWriter(&output, &log)
	cmd := exec.CommandContext(ctx, name, args...)
	cmd.Dir = e.Dir
	cmd.Env = append(append([]string{"PATH=" + os.Getenv("PATH")}, e.Env...), "LC_ALL=C")
	// The output goes through a pipe, so Run returns only once every
	// descendant has let go of it and can write no more files.
	cmd.Stdout, cmd.Stderr = sink, sink
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	cmd.WaitDelay = time.Minute
	cmd.Cancel = func() error {
		if e.Graceful {
			return cmd.Process.Signal(os.Interrupt)
		}
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
	}
	err := errors.Join(e.complete(cmd), log.err)
	switch {
	case err == nil:
		return output.String(), nil
	case ctx.Err() != nil:
		return output.String(), ctx.Err()
	}
	return output.String(), fmt.Errorf("`%s` failed: %w%s", line, err, tail(output.String()))
}

// complete runs cmd to its end. Unless it is graceful, it dies with this process.
func (e Executor) complete(cmd *exec.Cmd) error {
	if e.Graceful {
		return cmd.Run()
	}
	line, err := lifeline.Attach(cmd)
	if err != nil {
		return err
	}
	if err = cmd.Start(); err == nil {
		err = errors.Join(line.Tie(cmd.Process.Pid), cmd.Wait())
	}
	return errors.Join(err, line.Cut())
}

// logWriter keeps its first failure for later. Passed on, that would close the
// command's output, and the broken pipe would be reported in its place.
type logWriter struct {
	to  io.Writer
	err error
}

func (w *logWriter) Write(p []byte) (int, error) {
	if w.to != nil && w.err == nil {
		_, w.err = w.to.Write(p)
	}
	return len(p), nil
}

func tail(output string) string {
	output = strings.TrimSpace(output)
	if output == "" {
		return ""
	}
	lines := strings.Split(output, "\n")
	return "; its output ends:\n    " + strings.Join(lines[max(0, len(lines)-tailLines):], "\n    ")
}
