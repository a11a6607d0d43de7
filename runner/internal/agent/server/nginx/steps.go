package nginx

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/runner/internal/sleep"
	"github.com/pqlab/pqlab/scenarios"
)

// Do implements server.Server.
func (n *nginx) Do(ctx context.Context, number int, step scenarios.Step) results.Step {
	n.Family.InStep(number)
	defer n.Family.InStep(0)
	err := n.stage(step)
	startable := n.testConfig()
	var done string
	if err == nil {
		done, err = n.take(ctx, step)
	}
	result := n.Conclude(ctx, n.active, done, err)
	result.Startable = startable
	return result
}

// stage puts on disk what the step needs there.
func (n *nginx) stage(step scenarios.Step) error {
	next, err := n.Wanted(step, n.active.Setup)
	if err != nil {
		return err
	}
	switch step.Kind {
	case scenarios.Swap, scenarios.Reload:
		if !n.Family.Living().Has(n.active.PID) {
			return errors.New("no master runs")
		}
		if step.Kind == scenarios.Reload {
			return n.InstallConfig(next.Config)
		}
		return n.Install(next)
	case scenarios.Rollback:
		if !n.Family.Living().Has(n.kept.PID) {
			return errors.New("there is no old master to go back to; a rollback needs a swap with keep_old before it")
		}
		// If the new master has died, HUP makes the old one read the config.
		return n.Install(n.kept.Setup)
	}
	return nil
}

// take sends the step's signals, and says what came of them.
func (n *nginx) take(ctx context.Context, step scenarios.Step) (string, error) {
	if err := context.Cause(ctx); err != nil {
		return "", err
	}
	switch step.Kind {
	case scenarios.Wait:
		return "waited", sleep.For(ctx, step.Length)
	case scenarios.Reload:
		return n.reload(ctx)
	case scenarios.Swap:
		return n.swap(ctx, step)
	case scenarios.Rollback:
		return n.rollback(ctx, step)
	case scenarios.Restart:
		return n.restart(ctx)
	}
	return "", fmt.Errorf("nginx has no step %q", step.Kind)
}

func (n *nginx) reload(ctx context.Context) (string, error) {
	// Every other step has the config read by the binary on disk, which has just tested it.
	if err := n.writePaths(n.active.Build); err != nil {
		return "", err
	}
	was, next := n.active, master{PID: n.active.PID, Setup: server.Setup{Build: n.active.Build, Config: n.Disk.Config}}
	old, log := n.WorkersOf(was.PID), n.Tail()
	n.Family.Dismiss(old)
	n.Family.SetConfig(was.PID, next.Config)
	if err := n.hangUp(ctx, was.PID, log); err != nil {
		n.Family.Recall(old)
		n.Family.SetConfig(was.PID, was.Config)
		return "", err
	}
	n.active = next
	if err := n.awaitServing(ctx, next, old); err != nil {
		return "", err
	}
	return fmt.Sprintf("master %d replaced its workers", next.PID), n.Family.AwaitExit(ctx, "the old workers", old)
}

// hangUp sends HUP and waits until the master starts a worker. One that goes
// back to waiting without having done so has refused.
func (n *nginx) hangUp(ctx context.Context, pid int, log server.Tail) error {
	before := n.Family.Living()
	if _, err := n.Family.Signal(pid, syscall.SIGHUP); err != nil {
		return err
	}
	return server.Await(ctx, server.Patience, fmt.Sprintf("master %d to act on HUP", pid), func() (bool, error) {
		finished := strings.Contains(log.Text(), "reconfiguring") && idle(pid)
		living := n.Family.Living()
		switch {
		case !living.Has(pid):
			return false, fmt.Errorf("master %d exited on HUP: %s", pid, complaint(log.Text()))
		case len(living.Without(before).Where(func(m server.Member) bool { return m.Parent == pid })) > 0:
			return true, nil
		case finished:
			return false, server.Refusal(complaint(log.Text()))
		}
		return false, nil
	})
}

func (n *nginx) restart(ctx context.Context) (string, error) {
	if err := n.stopAll(ctx); err != nil {
		return "", err
	}
	if err := sleep.For(ctx, scenarios.RestartGap); err != nil {
		return "", err
	}
	if err := n.launch(ctx); err != nil {
		return "", err
	}
	return fmt.Sprintf("master %d started after the port had been closed for %v", n.active.PID, scenarios.RestartGap), nil
}
