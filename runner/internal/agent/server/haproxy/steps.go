package haproxy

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
func (h *haproxy) Do(ctx context.Context, number int, step scenarios.Step) results.Step {
	h.Family.InStep(number)
	defer h.Family.InStep(0)
	err := h.stage(step)
	objection, broken := h.testConfig()
	var done string
	if err == nil {
		done, err = h.take(ctx, step, broken)
	}
	result := h.Conclude(ctx, h.active, done, err)
	result.Startable = objection == "" && broken == nil
	if build, ok := h.Family.Rehash(h.active.PID); ok && result.Serving != nil && build != result.Serving.Build {
		result.MasterBuild = build
		result.Detail += fmt.Sprintf("; master %d now runs build %s while its worker %d runs build %s",
			h.active.PID, build, result.Serving.PID, result.Serving.Build)
	}
	return result
}

// stage puts on disk what the step needs there.
func (h *haproxy) stage(step scenarios.Step) error {
	next, err := h.Wanted(step, h.active.Setup)
	switch {
	case err != nil:
		return err
	case step.Kind != scenarios.Reload && step.Kind != scenarios.Swap && step.Kind != scenarios.Rollback:
		return nil
	case !h.Family.Living().Has(h.active.PID):
		return errors.New("no master runs")
	case step.Kind == scenarios.Reload:
		return h.InstallConfig(next.Config)
	case step.Kind == scenarios.Swap:
		return h.Install(next)
	case h.kept == server.Setup{}:
		return errors.New("there are no old files to go back to; a rollback needs a swap with keep_old before it")
	}
	return h.Install(h.kept)
}

// take sends the step's signals, and says what came of them. Broken is why the
// binary on disk cannot run, if it cannot.
func (h *haproxy) take(ctx context.Context, step scenarios.Step, broken error) (string, error) {
	if err := context.Cause(ctx); err != nil {
		return "", err
	}
	switch step.Kind {
	case scenarios.Wait:
		return "waited", sleep.For(ctx, step.Length)
	case scenarios.Restart:
		return h.restart(ctx)
	case scenarios.Reload, scenarios.Swap, scenarios.Rollback:
		// A config that is only rejected stops no step: what HAProxy does with
		// it is the thing to be measured.
		if broken != nil && !step.Unchecked {
			return "", server.Refusal("USR2 was not sent, since it would have ended master and worker: " + broken.Error())
		}
		return h.replaceWorker(ctx, step)
	}
	return "", fmt.Errorf("HAProxy has no step %q", step.Kind)
}

// replaceWorker has the master run what is on disk.
func (h *haproxy) replaceWorker(ctx context.Context, step scenarios.Step) (string, error) {
	was, old := h.active, h.WorkersOf(h.active.PID)
	// A worker that an earlier step left to linger is not this step's to wait for.
	leaving := old.Where(func(m server.Member) bool { return !m.Dismissed })
	h.Family.Dismiss(leaving)
	h.Family.SetConfig(was.PID, h.Disk.Config)
	if err := h.reexecute(ctx); err != nil {
		h.Family.Recall(leaving)
		h.Family.SetConfig(was.PID, was.Config)
		return "", err
	}
	h.active.Setup = h.Disk
	done := fmt.Sprintf("master %d ran the binary on disk and replaced its worker", was.PID)
	switch {
	case step.Kind == scenarios.Rollback:
		h.kept = server.Setup{}
		done = "HAProxy keeps no old master, so the old binary and config were put back, and " + done
	case step.KeepOld || step.Linger:
		h.kept = was.Setup
		done += "; it keeps no old master, so a rollback has only the old files"
	case step.Kind == scenarios.Swap:
		h.kept = server.Setup{}
	}
	if err := h.AwaitServing(ctx, h.active, old, server.CheckTimeout); err != nil {
		return "", err
	}
	if !step.Linger {
		return done, h.Family.AwaitExit(ctx, "the old worker", leaving)
	}
	h.Family.Watch(leaving)
	return done, h.awaitDeaf(ctx, leaving)
}

// reexecute sends USR2 and waits until the master has dealt with it. One that
// has then started no worker has refused.
func (h *haproxy) reexecute(ctx context.Context) error {
	pid, known, log := h.active.PID, len(h.Family.Seen()), h.Tail()
	if _, err := h.Family.Signal(pid, syscall.SIGUSR2); err != nil {
		return err
	}
	if err := h.awaitLoaded(ctx, pid, log); errors.Is(err, errMasterGone) {
		return fmt.Errorf("master %d exited on USR2: %s", pid, reason(log.Text()))
	} else if err != nil {
		return err
	}
	if h.Family.Living(); len(h.Family.Seen()) == known {
		return server.Refusal(reason(log.Text()))
	}
	return nil
}

// awaitDeaf waits until the workers have exited or say that they accept no more.
// Until then one of them could answer the handshake that concludes the step.
func (h *haproxy) awaitDeaf(ctx context.Context, workers server.Members) error {
	return server.Await(ctx, server.Patience, "the old worker to stop accepting", func() (bool, error) {
		log := h.Log().Text()
		return len(h.Family.Living().Where(func(m server.Member) bool {
			return workers.Has(m.PID) && !strings.Contains(log, fmt.Sprintf("(%d) : Proxy pqlab stopped", m.PID))
		})) == 0, nil
	})
}

func (h *haproxy) restart(ctx context.Context) (string, error) {
	h.active, h.kept = server.Pool{}, server.Setup{}
	if err := h.Halt(ctx, softStop); err != nil {
		return "", err
	}
	if err := sleep.For(ctx, scenarios.RestartGap); err != nil {
		return "", err
	}
	if err := h.launch(ctx); err != nil {
		return "", err
	}
	return fmt.Sprintf("master %d started after the port had been closed for %v", h.active.PID, scenarios.RestartGap), nil
}
