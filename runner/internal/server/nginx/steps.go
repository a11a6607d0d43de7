package nginx

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/server"
	"github.com/pqlab/pqlab/scenarios"
)

// refusal is nginx's reason for declining a step.
type refusal string

func (r refusal) Error() string { return string(r) }

// Do implements server.Server.
func (n *nginx) Do(ctx context.Context, number int, step scenarios.Step) results.Step {
	n.family.InStep(number)
	defer n.family.InStep(0)
	err := n.stage(step)
	result := results.Step{Outcome: scenarios.Failed, Startable: n.testConfig()}
	var done string
	if err == nil {
		done, err = n.take(ctx, step)
	}
	if err != nil {
		done = err.Error()
	}
	a, silence := n.whoServes(ctx)
	if silence != nil {
		result.Detail = fmt.Sprintf("%s; nothing serves (%v)", done, silence)
		return result
	}
	result.Serving = &results.Worker{PID: a.worker.PID, Build: a.worker.Build, Config: a.worker.Config}
	result.Group = a.group
	verb := "serves"
	// Whatever the step concluded, the last handshake must bear it out.
	if a.worker.Parent == n.active.pid && a.setup() == n.active.setup {
		if _, refused := errors.AsType[refusal](err); refused {
			result.Outcome, verb = scenarios.Refused, "still serves"
		} else if err == nil {
			result.Outcome = scenarios.OK
		}
	}
	result.Detail = fmt.Sprintf("%s; build %s %s, with config %s and %s", done, a.worker.Build, verb, a.worker.Config, a.group)
	return result
}

// stage puts on disk what the step needs there.
func (n *nginx) stage(step scenarios.Step) error {
	next := n.active.setup
	for _, name := range []string{step.Binary, step.Config} {
		if _, ok := n.spec.Arms[name]; !ok && name != "" {
			return fmt.Errorf("the server was not given arm %q", name)
		}
	}
	if step.Binary != "" {
		next.build = n.spec.Arms[step.Binary].Build
	}
	if step.Config != "" {
		next.config = step.Config
	}
	switch step.Kind {
	case scenarios.Swap, scenarios.Reload:
		if !n.family.Living().Has(n.active.pid) {
			return errors.New("no master runs")
		}
		if step.Kind == scenarios.Reload {
			return n.installConfig(next.config)
		}
		return n.install(next)
	case scenarios.Rollback:
		if !n.family.Living().Has(n.kept.pid) {
			return errors.New("there is no old master to go back to; a rollback needs a swap with keep_old before it")
		}
		// If the new master has died, HUP makes the old one read the config.
		return n.install(n.kept.setup)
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
		return "waited", sleepUntil(ctx, time.Now().Add(step.Length))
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
	was, next := n.active, master{n.active.pid, setup{n.active.build, n.disk.config}}
	old, log := n.workersOf(was.pid), n.tail()
	n.family.Dismiss(old)
	n.family.SetConfig(was.pid, next.config)
	if err := n.hangUp(ctx, was.pid, log); err != nil {
		n.family.Recall(old)
		n.family.SetConfig(was.pid, was.config)
		return "", err
	}
	n.active = next
	if err := n.awaitServing(ctx, next, old); err != nil {
		return "", err
	}
	return fmt.Sprintf("master %d replaced its workers", next.pid), n.awaitExit(ctx, "the old workers", old)
}

// hangUp sends HUP and waits until the master starts a worker. One that goes
// back to waiting without having done so has refused.
func (n *nginx) hangUp(ctx context.Context, pid int, log logTail) error {
	before := n.family.Living()
	if _, err := n.family.Signal(pid, syscall.SIGHUP); err != nil {
		return err
	}
	return await(ctx, patience, fmt.Sprintf("master %d to act on HUP", pid), func() (bool, error) {
		finished := strings.Contains(log.text(), "reconfiguring") && idle(pid)
		living := n.family.Living()
		switch {
		case !living.Has(pid):
			return false, fmt.Errorf("master %d exited on HUP: %s", pid, complaint(log.text()))
		case len(living.Without(before).Where(func(m server.Member) bool { return m.Parent == pid })) > 0:
			return true, nil
		case finished:
			return false, refusal(complaint(log.text()))
		}
		return false, nil
	})
}

func (n *nginx) restart(ctx context.Context) (string, error) {
	if err := n.stopAll(ctx); err != nil {
		return "", err
	}
	if err := sleepUntil(ctx, time.Now().Add(scenarios.RestartGap)); err != nil {
		return "", err
	}
	if err := n.launch(ctx); err != nil {
		return "", err
	}
	return fmt.Sprintf("master %d started after the port had been closed for %v", n.active.pid, scenarios.RestartGap), nil
}
