package agent

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/runner/internal/job"
	"github.com/pqlab/pqlab/runner/internal/sleep"
	"github.com/pqlab/pqlab/scenarios"
	"github.com/pqlab/pqlab/scenarios/catalog"
)

// confirmTime is how long the agent must outlive a server's process for the exit to
// be the server's fault: a host that shuts down signals both at about the same time.
const confirmTime = 250 * time.Millisecond

// failureWatcher journals what would fail a run as soon as it is seen. The run's
// own record comes only at its end, and without it another attempt could pass.
type failureWatcher struct {
	hostDir string
	journal *journal
}

// watchExits reports the servers' faults until stop is called, or ctx ends because
// the agent was signalled.
func (w failureWatcher) watchExits(ctx context.Context, servers []*server.Instance, events *eventLog) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	watching.Go(func() { w.poll(ctx, servers, events) })
	return func() {
		cancel()
		watching.Wait()
	}
}

// poll asks the servers only after an exit, since it shares their cores.
func (w failureWatcher) poll(ctx context.Context, servers []*server.Instance, events *eventLog) {
	var unconfirmed, reported []results.Fault
	for exits := 0; sleep.For(ctx, confirmTime) == nil; {
		before := exits
		if exits = events.exits(); exits == before && len(unconfirmed) == 0 {
			continue
		}
		var fresh []results.Fault
		for _, s := range servers {
			for _, fault := range s.Faults() {
				switch {
				case fault.Blame != results.BlameServer || slices.Contains(reported, fault):
				case slices.Contains(unconfirmed, fault):
					w.report(ctx, fault.Detail)
					reported = append(reported, fault)
				default:
					fresh = append(fresh, fault)
				}
			}
		}
		unconfirmed = fresh
	}
}

// checkStep reports a step whose outcome is not the planned one.
func (w failureWatcher) checkStep(ctx context.Context, s *server.Instance, number int, step scenarios.Step, seen results.Step) {
	// A wait only asks what serves, and expects nothing.
	if step.Kind != scenarios.Wait && seen.Outcome != step.Expect {
		w.report(ctx, fmt.Sprintf("step %d (%s) was expected to be %s but was %s: %s",
			number, step.Describe(catalog.ServerNamed(s.Kind.Name)), step.Expect, seen.Outcome, seen.Detail))
	}
}

// report leaves out what a signal to the agent, a lost peer or a full disk may have caused.
func (w failureWatcher) report(ctx context.Context, failure string) {
	if ctx.Err() == nil && checkDiskSpace(w.hostDir) == nil {
		_ = w.journal.add(job.Update{Failure: failure}) // The journal keeps its error for the End.
	}
}
