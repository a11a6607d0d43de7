package nginx

import (
	"context"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/load"
	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/runner/internal/sleep"
	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
	"github.com/pqlab/pqlab/scenarios"
)

const (
	classical = "X25519"
	hybrid    = "X25519MLKEM768"
	overlap   = 200 * time.Millisecond
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// studyArms takes the test's turn, and returns A, Bc and B with two workers each.
func studyArms(t *testing.T) map[string]server.Arm {
	t.Helper()
	builds := labtest.Builds(t)
	labtest.Turn(t)
	certificate, err := builders.NewCertificate("ecdsa-p256")
	must(t, err)
	arms := map[string]server.Arm{}
	for _, arm := range []scenarios.Arm{
		{Name: "A", Build: "ossl30", Groups: []string{classical, "P-256"}},
		{Name: "Bc", Build: "ossl35", Groups: []string{classical, "P-256"}},
		{Name: "B", Build: "ossl35", Groups: []string{hybrid, classical, "P-256"}},
	} {
		arm.Reuseport = true
		binary := builds[arm.Build].Binary
		file, err := results.HashFile(binary)
		must(t, err)
		arms[arm.Name] = server.Arm{Arm: arm, Binary: binary, SHA256: file.SHA256, Certificate: certificate}
	}
	return arms
}

func newSpec(t *testing.T, arms map[string]server.Arm, start string) server.Spec {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return server.Spec{
		Dir: filepath.Join(t.TempDir(), `a "server's" $folder`), Address: listener.Addr().String(),
		Start: start, Arms: arms, DefaultWorkers: 2,
	}
}

// rig is a running nginx with its events. At the test's end it must leave nothing.
type rig struct {
	*nginx
	t     *testing.T
	steps int

	mu     sync.Mutex
	events []results.Event
}

func startRig(t *testing.T, spec server.Spec) *rig {
	t.Helper()
	r := &rig{t: t}
	spec.Record = func(_ time.Time, e results.Event) {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.events = append(r.events, e)
	}
	s, err := Start(t.Context(), spec)
	must(t, err)
	r.nginx = s.(*nginx)
	t.Cleanup(func() {
		must(t, r.Stop())
		assertGone(t, spec)
		if t.Failed() {
			t.Log(r.Log().Text())
		}
	})
	return r
}

// runningFrom finds processes by their working folder, not by what a family knows.
func runningFrom(t *testing.T, dir string) (pids []int) {
	t.Helper()
	all, err := sample.All()
	must(t, err)
	for _, p := range all {
		if cwd, _ := os.Readlink(p.Path("cwd")); strings.HasPrefix(cwd, dir) {
			pids = append(pids, p.PID)
		}
	}
	return pids
}

func assertGone(t *testing.T, spec server.Spec) {
	t.Helper()
	if pids := runningFrom(t, spec.Dir); len(pids) > 0 {
		t.Errorf("processes %v are left", pids)
	}
	listener, err := net.Listen("tcp", spec.Address)
	must(t, err)
	must(t, listener.Close())
}

// want is what a step should come to. An empty build means that nothing serves.
type want struct {
	outcome              scenarios.Outcome
	signals              string
	build, config, group string
	unstartable          bool
	says                 []string
}

func (r *rig) do(step scenarios.Step, w want) {
	r.t.Helper()
	r.steps++
	began := time.Now()
	got := r.Do(r.t.Context(), r.steps, step)
	r.t.Logf("%v: %s in %v: %s", step, got.Outcome, time.Since(began).Round(time.Millisecond), got.Detail)
	var serving results.Worker
	if got.Serving != nil {
		serving = *got.Serving
	}
	if got.Outcome != w.outcome || serving.Build != w.build || serving.Config != w.config || got.Group != w.group || got.Startable == w.unstartable {
		r.t.Fatalf("%v: got %+v from %+v, want %+v", step, got, serving, w)
	}
	if sent := r.signals(r.steps); sent != w.signals {
		r.t.Errorf("%v sent %q, want %q", step, sent, w.signals)
	}
	for _, text := range w.says {
		if !strings.Contains(got.Detail, text) {
			r.t.Errorf("%v: the detail lacks %q", step, text)
		}
	}
}

func (r *rig) signals(step int) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var names []string
	for _, e := range r.events {
		if e.Step == step && e.Kind == results.EventSignal {
			names = append(names, e.Signal)
		}
	}
	return strings.Join(names, " ")
}

func (r *rig) assertProcesses(masters, workers int) {
	r.t.Helper()
	u := r.Usage(false)
	if all := runningFrom(r.t, r.Spec.Dir); u.Masters != masters || u.Workers != workers || len(all) != masters+workers {
		r.t.Errorf("%d masters and %d workers among %v, want %d and %d", u.Masters, u.Workers, all, masters, workers)
	}
}

func (r *rig) assertNoFaults() {
	r.t.Helper()
	if faults := r.Faults(); len(faults) > 0 {
		r.t.Errorf("faults: %+v", faults)
	}
}

func (r *rig) eventually(what string, done func() bool) {
	r.t.Helper()
	must(r.t, server.Await(r.t.Context(), server.Patience, what, func() (bool, error) { return done(), nil }))
}

// traffic is what clients saw: answers by worker and group, and failures.
type traffic struct {
	answers map[results.Access]int
	// groups has the groups that were negotiated, a stretch of one counted once.
	groups []string
	errors []error
}

// offerLoad makes requests one after another, and samples, until the result is
// called. Being closed-loop, it asks no more than the machine can give.
func (r *rig) offerLoad() func() traffic {
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	seen := traffic{answers: map[results.Access]int{}}
	request := func() {
		ctx, cancel := context.WithTimeout(context.Background(), server.Patience)
		defer cancel()
		reply, err := load.Probe(ctx, r.Target, "/")
		if err != nil {
			seen.errors = append(seen.errors, err)
			return
		}
		seen.answers[results.Access{PID: reply.WorkerPID, Status: reply.Status, Group: reply.Group}]++
		seen.groups = slices.Compact(append(seen.groups, reply.Group))
	}
	request()
	var client sync.WaitGroup
	client.Go(func() {
		var last time.Duration
		for sleep.For(ctx, 3*time.Millisecond) == nil {
			request()
			cpu := r.Usage(true).CPU
			if cpu < last {
				r.t.Errorf("CPU time fell from %v to %v", last, cpu)
			}
			last = cpu
		}
		request()
	})
	finish := func() traffic {
		cancel()
		client.Wait()
		return seen
	}
	r.t.Cleanup(func() { finish() })
	return finish
}

// audit stops the server and sets what it logged against what clients saw.
func (r *rig) audit(seen traffic) (dst string) {
	r.t.Helper()
	r.assertNoFaults()
	must(r.t, r.Stop())
	r.assertNoFaults()
	dst = r.t.TempDir()
	workers, err := r.Collect(dst)
	must(r.t, err)
	logged := map[results.Access]int{}
	must(r.t, results.ScanAccessLog(dst, func(a results.Access) error {
		logged[a]++
		return nil
	}))
	if len(logged) != len(seen.answers) {
		r.t.Errorf("nginx logged %v, clients saw %v", logged, seen.answers)
	}
	for a, count := range seen.answers {
		if logged[a] != count || a.Status != 200 {
			r.t.Errorf("%+v: seen %d times, logged %d", a, count, logged[a])
		}
		i := slices.IndexFunc(workers, func(w results.Worker) bool { return w.PID == a.PID })
		if i < 0 || (workers[i].Config == "B") != (a.Group == hybrid) {
			r.t.Errorf("%+v does not fit the workers %+v", a, workers)
		}
	}
	return dst
}

func (seen traffic) assertClean(t *testing.T, first, last string) {
	t.Helper()
	if len(seen.errors) > 0 {
		t.Fatalf("requests failed: %v", seen.errors)
	}
	if seen.groups[0] != first || seen.groups[len(seen.groups)-1] != last {
		t.Errorf("groups went %v, want from %s to %s", seen.groups, first, last)
	}
}

func swapTo(binary, config string) scenarios.Step {
	return scenarios.Step{Kind: scenarios.Swap, Binary: binary, Config: config, Overlap: overlap, Hold: overlap / 2}
}

func reloadWith(config string) scenarios.Step {
	return scenarios.Step{Kind: scenarios.Reload, Config: config}
}

func onA(outcome scenarios.Outcome, signals string, says ...string) want {
	return want{outcome: outcome, signals: signals, build: "ossl30", config: "A", group: classical, says: says}
}

func onB(outcome scenarios.Outcome, signals string, says ...string) want {
	return want{outcome: outcome, signals: signals, build: "ossl35", config: "B", group: hybrid, says: says}
}

func (w want) cannotStart() want {
	w.unstartable = true
	return w
}
