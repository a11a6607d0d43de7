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
)

// graceTime is how long the agent must outlive a server's process for the death to
// be the server's: a host that shuts down signals both at about the same time.
const graceTime = 250 * time.Millisecond

// witness journals what would fail a run as soon as it is seen. The run's own
// record comes only at its end, and without it another attempt could pass.
type witness struct {
	hostDir string
	journal *journal
}

// testify watches a fleet until stop is called, or ctx ends because the agent was
// signalled. It must come before any step.
func testify(ctx context.Context, fleet *fleet, h *history, f folder, journal *journal) (stop func()) {
	w := witness{f.hostDir, journal}
	ctx, cancel := context.WithCancel(ctx)
	var watching sync.WaitGroup
	servers := slices.Clone(fleet.servers)
	watching.Go(func() { w.watchDeaths(ctx, servers, h) })
	fleet.servers[0] = witnessed{fleet.servers[0], w}
	return func() {
		cancel()
		watching.Wait()
	}
}

// watchDeaths asks the servers only after an exit, since it shares their cores.
func (w witness) watchDeaths(ctx context.Context, servers []server.Server, h *history) {
	var suspected, told []results.Fault
	for exits := 0; sleep.For(ctx, graceTime) == nil; {
		before := exits
		if exits = h.exits(); exits == before && len(suspected) == 0 {
			continue
		}
		var fresh []results.Fault
		for _, s := range servers {
			for _, fault := range s.Faults() {
				switch {
				case fault.Blame != results.BlameServer || slices.Contains(told, fault):
				case slices.Contains(suspected, fault):
					w.tell(ctx, fault.Detail)
					told = append(told, fault)
				default:
					fresh = append(fresh, fault)
				}
			}
		}
		suspected = fresh
	}
}

// tell leaves out what a signal to the agent, a lost peer or a full disk may have caused.
func (w witness) tell(ctx context.Context, failure string) {
	if ctx.Err() == nil && checkRoom(w.hostDir) == nil {
		_ = w.journal.add(job.Update{Failure: failure}) // The journal keeps its error for the End.
	}
}

// witnessed is a server whose steps are held against the plan as they end.
type witnessed struct {
	server.Server
	witness
}

func (s witnessed) Do(ctx context.Context, number int, step scenarios.Step) results.Step {
	seen := s.Server.Do(ctx, number, step)
	// A wait only asks what serves, and expects nothing.
	if step.Kind != scenarios.Wait && seen.Outcome != step.Expect && hostsFault(seen) == nil {
		s.tell(ctx, fmt.Sprintf("step %d (%s) was expected to be %s but was %s: %s", number, step, step.Expect, seen.Outcome, seen.Detail))
	}
	return seen
}

// exits counts the processes that were seen to end.
func (h *history) exits() (n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range h.entries {
		if e.event.Kind == results.EventExit {
			n++
		}
	}
	return n
}
