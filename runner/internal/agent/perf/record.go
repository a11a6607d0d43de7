// Package perf samples a server's processes with Linux's perf, and says where
// their CPU time went.
package perf

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/pqlab/pqlab/builders/lifeline"
	"github.com/pqlab/pqlab/results"
)

const (
	// The frequencies, in Hz, are prime so that they keep in step with no round
	// rate. A run longer than brief takes the slower, which keeps its file small.
	fast, slow = "4999", "997"
	brief      = 2 * time.Minute
	// waitLimit bounds perf's start, and its end.
	waitLimit = 30 * time.Second
	// mostWords bounds what is quoted of an error from perf.
	mostWords = 40

	install = "install it (Debian: linux-perf; Ubuntu: linux-tools-$(uname -r))"
)

// Target is the server to sample.
type Target struct {
	PIDs []int
	// Server is the program's name. Static is set if OpenSSL lies within it.
	Server string
	Static bool
	// OwnsSymbol, if set, tells the program's own functions from those of OpenSSL.
	OwnsSymbol func(symbol string) bool
	// Length is that of the run.
	Length time.Duration
}

// Recording is a running perf.
type Recording struct {
	target Target
	file   string
	// cmd records, and script then prints the samples.
	cmd, script *exec.Cmd
	line        *lifeline.Line
	// input is that of the cat which perf runs. Perf starts it once the sampling
	// is on, and finishes when it does.
	input  io.WriteCloser
	stderr bytes.Buffer
}

// Start returns once samples are going to file. Its error says what the host lacks.
func Start(ctx context.Context, target Target, file string) (*Recording, error) {
	var pids []string
	for _, pid := range target.PIDs {
		pids = append(pids, strconv.Itoa(pid))
	}
	frequency := fast
	if target.Length > brief {
		frequency = slow
	}
	r := &Recording{target: target, file: file}
	// Without counters perf falls back on a timer, and without the right on user time.
	r.cmd = command(ctx, "record", "--event", "cycles", "--freq", frequency, "--no-buildid", "--no-buildid-cache",
		"--no-bpf-event", "--output", file, "--pid", strings.Join(pids, ","), "--", "cat")
	r.script = command(ctx, "script", "--input", file, "--fields", "period,event,ip,sym,dso")
	if errors.Is(r.cmd.Err, exec.ErrNotFound) {
		return nil, errors.New("the target has no perf; " + install)
	}
	r.cmd.Stderr, r.cmd.SysProcAttr = &r.stderr, &syscall.SysProcAttr{Setpgid: true}
	if err := r.start(); err != nil {
		r.Close()
		return nil, explain(err, r.stderr.String())
	}
	return r, nil
}

func command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "perf", args...)
	// A user's configuration could add call graphs, and debuginfod a download.
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "PERF_CONFIG=" + os.DevNull}
	cmd.WaitDelay = time.Second
	return cmd
}

func (r *Recording) start() (err error) {
	if r.line, err = lifeline.Attach(r.cmd); err != nil {
		return err
	}
	if r.input, err = r.cmd.StdinPipe(); err != nil {
		return err
	}
	echo, err := r.cmd.StdoutPipe()
	if err != nil {
		return err
	}
	if err := r.cmd.Start(); err != nil {
		return err
	}
	defer time.AfterFunc(waitLimit, func() { _ = echo.Close() }).Stop()
	if err := r.line.Tie(r.cmd.Process.Pid); err != nil {
		return err
	}
	_, err = r.input.Write([]byte{'\n'})
	_, unanswered := echo.Read(make([]byte, 1))
	return errors.Join(err, unanswered)
}

func explain(err error, output string) error {
	words := strings.Fields(output)
	quoted := strings.Join(words[:min(len(words), mostWords)], " ")
	switch {
	case strings.Contains(output, "perf_event_paranoid"), strings.Contains(strings.ToLower(output), "permission"):
		return errors.New("perf is not permitted on the target; set the sysctl kernel.perf_event_paranoid to 1, or log in as root")
	case strings.Contains(output, "perf not found"):
		return errors.New("the target has no perf for its kernel; " + install)
	case quoted != "":
		return fmt.Errorf("perf failed, saying %q", quoted)
	}
	return fmt.Errorf("perf failed: %w", err)
}

// Finish ends the sampling and reads the samples. The server's executable must
// still be where it was. Every measurement has a map of labels of its own.
func (r *Recording) Finish() ([]results.Measurement, error) {
	defer time.AfterFunc(waitLimit, func() { _ = r.cmd.Process.Kill() }).Stop()
	if err := errors.Join(r.input.Close(), r.cmd.Wait()); err != nil {
		return nil, explain(err, r.stderr.String())
	}
	var stderr bytes.Buffer
	t := tally{target: r.target, weights: map[place]float64{}}
	r.script.Stdout, r.script.Stderr = &t, &stderr
	if err := r.script.Run(); err != nil {
		return nil, explain(err, stderr.String())
	}
	return t.measurements()
}

// Close ends perf if it still runs, and removes its file.
func (r *Recording) Close() {
	if r.line != nil {
		_ = r.line.Cut()
	}
	if r.cmd.Process != nil && r.cmd.ProcessState == nil {
		_ = r.cmd.Process.Kill()
		_ = r.cmd.Wait()
	}
	_ = os.Remove(r.file)
}
