package nginx

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"syscall"

	"github.com/pqlab/pqlab/builders/lifeline"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
)

// run runs the binary on disk, on the config on disk, and returns what it printed.
// It waits for the output to close, which a daemon does once it has its own
// session. Only the time limit ends it early, lest a daemon be left unfollowed.
// A daemon is given a lifeline, for the caller to tie.
func (n *nginx) run(daemon bool, args ...string) (output string, line *lifeline.Line, err error) {
	if err := n.writePaths(n.Disk.Build); err != nil {
		return "", nil, err
	}
	ctx, cancel := context.WithTimeout(context.Background(), server.Patience)
	defer cancel()
	err = n.Exec(ctx, append([]string{"-p", n.Spec.Dir + "/", "-c", configFile}, args...), func(cmd *exec.Cmd) (err error) {
		if daemon {
			if line, err = n.Lifeline(cmd); err != nil {
				return err
			}
		}
		printed, err := cmd.CombinedOutput()
		output = string(printed)
		return err
	})
	return output, line, err
}

// explain prefers nginx's own words to its exit status.
func explain(output string, err error) string {
	if strings.Contains(output, "[emerg]") {
		return complaint(output)
	}
	return strings.TrimSpace(err.Error() + " " + output)
}

// testConfig says whether the setup on disk could start. It stops no step:
// what nginx does with a bad setup is the thing to be measured.
func (n *nginx) testConfig() bool {
	output, _, err := n.run(false, "-e", "stderr", "-t")
	detail := "nginx -t accepts config " + n.Disk.Config
	if err != nil {
		detail = "nginx -t rejects config " + n.Disk.Config + ": " + explain(output, err)
	}
	n.Family.Record(results.Event{Kind: results.EventCheck, Build: n.Disk.Build, Detail: detail})
	return err == nil
}

// launch starts what is on disk, and waits until it serves.
func (n *nginx) launch(ctx context.Context) error {
	if err := errors.Join(context.Cause(ctx), n.CheckPort()); err != nil {
		return err
	}
	log := n.Tail()
	output, line, runErr := n.run(true, "-e", server.ErrorFile)
	pid, err := n.Family.Adopt(n.Path(binaryFile))
	switch {
	case runErr != nil && strings.Contains(output, "Address already in use"):
		return fmt.Errorf("%s: %w", n.Site.Address, server.ErrPortBusy)
	case runErr != nil:
		return fmt.Errorf("%v cannot start: %s", n.Disk, explain(output, runErr))
	case err != nil:
		return fmt.Errorf("%w: %s", err, complaint(log.Text()))
	}
	// Workers and later masters stay in the daemon's process group.
	if err := line.Tie(pid); err != nil {
		return err
	}
	n.active = master{PID: pid, Setup: n.Disk}
	return n.awaitServing(ctx, n.active, nil)
}

// stopAll ends every process. QUIT and TERM both flush the logs.
func (n *nginx) stopAll(ctx context.Context) error {
	n.active, n.kept = master{}, master{}
	return n.Halt(ctx, syscall.SIGQUIT)
}
