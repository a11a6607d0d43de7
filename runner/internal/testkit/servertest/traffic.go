package servertest

import (
	"context"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/load"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/runner/internal/sleep"
)

// Traffic is what clients saw.
type Traffic struct {
	// Answers counts the answers by worker and group.
	Answers map[results.Access]int
	// Groups has the groups in the order of their answers, a stretch of one counted once.
	Groups []string
	Errors []error
}

// Load has four clients make requests, each one after another, and samples the
// server, until finish is called. Being closed-loop, it asks no more than the
// machine can give. One request precedes the return, and one follows finish.
func (r *Rig) Load() (finish func() Traffic) {
	ctx, cancel := context.WithTimeout(r.t.Context(), 5*time.Minute)
	var mu sync.Mutex
	seen := Traffic{Answers: map[results.Access]int{}}
	request := func() {
		ctx, cancel := context.WithTimeout(context.Background(), server.WaitLimit)
		defer cancel()
		reply, err := load.Check(ctx, r.Target, "/")
		mu.Lock()
		defer mu.Unlock()
		if err != nil {
			seen.Errors = append(seen.Errors, err)
			return
		}
		seen.Answers[results.Access{PID: reply.WorkerPID, Status: reply.Status, Group: reply.Group}]++
		seen.Groups = slices.Compact(append(seen.Groups, reply.Group))
	}
	var running sync.WaitGroup
	repeat := func(f func()) {
		running.Go(func() {
			for sleep.For(ctx, 3*time.Millisecond) == nil {
				f()
			}
		})
	}
	request()
	for range 4 {
		repeat(request)
	}
	var last time.Duration
	repeat(func() {
		cpu := r.Usage(true).CPU
		if cpu < last {
			r.t.Errorf("CPU time fell from %v to %v", last, cpu)
		}
		last = cpu
	})
	r.t.Cleanup(func() {
		cancel()
		running.Wait()
	})
	return sync.OnceValue(func() Traffic {
		cancel()
		running.Wait()
		request()
		return seen
	})
}

// AssertClean checks that no request failed, and the groups of the first and the last.
func (r *Rig) AssertClean(seen Traffic, first, last string) {
	r.t.Helper()
	if len(seen.Errors) > 0 {
		r.t.Fatalf("requests failed: %v", seen.Errors)
	}
	if seen.Groups[0] != first || seen.Groups[len(seen.Groups)-1] != last {
		r.t.Errorf("groups went %v, want from %s to %s", seen.Groups, first, last)
	}
}

// Audit is Finish, and compares the server's log and workers with what clients saw.
func (r *Rig) Audit(seen Traffic) Collected {
	r.t.Helper()
	c := r.Finish()
	if !maps.Equal(c.Logged, seen.Answers) {
		r.t.Errorf("the server logged %v, clients saw %v", c.Logged, seen.Answers)
	}
	for a := range seen.Answers {
		fits := slices.ContainsFunc(c.Workers, func(w results.Worker) bool {
			return w.PID == a.PID && (w.Config == "B") == (a.Group == Hybrid) && (w.Config != "B" || w.Build == "ossl35")
		})
		if !fits || a.Status != http.StatusOK {
			r.t.Errorf("%+v does not fit the workers %+v", a, c.Workers)
		}
	}
	return c
}
