package traffic

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/rehearse/stub"
	"github.com/pqlab/pqlab/runner/internal/sleep"
)

const (
	parallelTargets = 16
	// tries is how often a target must fail to be believed.
	tries = 2
	// A second request follows the first sooner in a trial than in the load, so a rate
	// limit that lets it pass there does so here. One that takes heldUp is being delayed.
	trialIdle = keptIdle / 3
	heldUp    = 400 * time.Millisecond
)

func forEach(targets []Target, do func(i int, t Target)) {
	var work errgroup.Group
	work.SetLimit(parallelTargets)
	for i, t := range targets {
		work.Go(func() error {
			do(i, t)
			return nil
		})
	}
	_ = work.Wait()
}

// Try asks the unchanged server for each target, and returns them in order with
// Unanswered and Limited set.
func (c *Clients) Try(ctx context.Context, targets []Target) ([]Target, error) {
	tried := slices.Clone(targets)
	forEach(targets, func(i int, t Target) { tried[i].Unanswered, tried[i].Limited = c.try(ctx, t) })
	return tried, context.Cause(ctx)
}

func (c *Clients) try(ctx context.Context, t Target) (unanswered results.ErrorClass, limited bool) {
	var first, second results.Request
	for range tries {
		first = results.Request{}
		if kept := c.request(ctx, t, nil, true, time.Now().Add(timeout), &first); kept != nil {
			_ = sleep.For(ctx, trialIdle)
			c.request(ctx, t, kept, false, time.Now().Add(heldUp), &second)
			return "", second.Error != "" || second.Status != first.Status
		}
		if first.Error == "" {
			break
		}
	}
	return first.Error, false
}

// Upstreams asks for each target, and returns what the server then sent to each
// upstream, in order of name. No load or survey may run meanwhile.
func (c *Clients) Upstreams(ctx context.Context, targets []Target, stubs *stub.Set) ([]results.UpstreamHello, error) {
	var mu sync.Mutex
	// reached has the stubs that answered, and passed those whose ClientHello was ours.
	reached, passed := map[string]bool{}, map[string]bool{}
	seen := stubs.Watch(func() {
		forEach(targets, func(_ int, t Target) {
			for try := 0; try < tries && t.Unanswered == ""; try++ {
				var row results.Request
				deadline := time.Now().Add(timeout)
				conn, err := c.connect(ctx, t.Site, deadline, &row)
				if err != nil {
					continue
				}
				c.request(ctx, t, conn, false, deadline, &row)
				mu.Lock()
				reached[row.Upstream], passed[row.Upstream] = true, passed[row.Upstream] || conn.passedThrough
				mu.Unlock()
				if row.Error == "" {
					return
				}
			}
		})
	})
	// The config may keep either the request's headers from the stub or the stub's from
	// the client, so the word of either end is taken.
	for _, name := range stubs.Names() {
		if hello := seen[name]; passed[name] {
			seen[name] = results.UpstreamHello{Upstream: name, Reached: true}
		} else if reached[name] {
			hello.Upstream, hello.Reached = name, true
			seen[name] = hello
		}
	}
	var hellos []results.UpstreamHello
	for _, name := range slices.Sorted(maps.Keys(seen)) {
		hellos = append(hellos, seen[name])
	}
	return hellos, context.Cause(ctx)
}
