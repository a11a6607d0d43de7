package haproxy

import (
	"context"
	"net"
	"os"
	"path/filepath"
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
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// newSpec takes the test's turn, and has the arms A and B with two threads each.
func newSpec(t *testing.T, start string) server.Spec {
	t.Helper()
	builds := labtest.HAProxyBuilds(t)
	labtest.Turn(t)
	certificate, err := builders.NewCertificate("ecdsa-p256")
	must(t, err)
	arms := map[string]server.Arm{}
	for _, arm := range []scenarios.Arm{
		{Name: "A", Build: "ossl30", Groups: []string{classical, "P-256"}, Reuseport: true},
		{Name: "B", Build: "ossl35", Groups: []string{hybrid, classical, "P-256"}, Reuseport: true},
	} {
		file, err := results.HashFile(builds[arm.Build].Binary)
		must(t, err)
		arms[arm.Name] = server.Arm{Arm: arm, Binary: builds[arm.Build].Binary, SHA256: file.SHA256, Certificate: certificate}
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	must(t, listener.Close())
	return server.Spec{
		Dir: filepath.Join(t.TempDir(), `a "server's" $folder`), Address: listener.Addr().String(),
		Start: start, Arms: arms, DefaultWorkers: 2,
	}
}

// derive adds, or replaces, an arm that is a changed copy of another.
func derive(spec server.Spec, name, from string, change func(*server.Arm)) {
	arm := spec.Arms[from]
	arm.Name = name
	change(&arm)
	spec.Arms[name] = arm
}

// rig is a running HAProxy. At the test's end it must leave nothing.
type rig struct {
	*haproxy
	t     *testing.T
	steps int
}

func startRig(t *testing.T, spec server.Spec) *rig {
	t.Helper()
	s, err := Start(t.Context(), spec)
	must(t, err)
	r := &rig{haproxy: s.(*haproxy), t: t}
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
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	must(t, server.Await(t.Context(), server.Patience, what, func() (bool, error) { return done(), nil }))
}

// want is what a step should come to. An empty build means that nothing serves.
type want struct {
	outcome                      scenarios.Outcome
	build, config, group, master string
	unstartable                  bool
}

func onA() want { return want{outcome: scenarios.OK, build: "ossl30", config: "A", group: classical} }
func onB() want { return want{outcome: scenarios.OK, build: "ossl35", config: "B", group: hybrid} }

func (w want) refused(master string) want {
	w.outcome, w.master, w.unstartable = scenarios.Refused, master, true
	return w
}

func swapTo(binary, config string) scenarios.Step {
	return scenarios.Step{Kind: scenarios.Swap, Binary: binary, Config: config}
}

func (r *rig) do(step scenarios.Step, w want, says ...string) {
	r.t.Helper()
	r.steps++
	result := r.Do(r.t.Context(), r.steps, step)
	r.t.Logf("%v: %s: %s", step, result.Outcome, result.Detail)
	got := want{outcome: result.Outcome, group: result.Group, master: result.MasterBuild, unstartable: !result.Startable}
	if result.Serving != nil {
		got.build, got.config = result.Serving.Build, result.Serving.Config
	}
	if got != w {
		r.t.Fatalf("%v: got %+v, want %+v", step, got, w)
	}
	for _, text := range says {
		if !strings.Contains(result.Detail, text) {
			r.t.Errorf("%v: the detail lacks %q", step, text)
		}
	}
}

// offerLoad has several clients make requests, each one after another, until the
// result is called. Being closed-loop, it asks no more than the machine can give.
func (r *rig) offerLoad() func() map[results.Access]int {
	ctx, cancel := context.WithTimeout(r.t.Context(), time.Minute)
	var mu sync.Mutex
	answers := map[results.Access]int{}
	request := func() {
		ctx, cancel := context.WithTimeout(context.Background(), server.Patience)
		defer cancel()
		reply, err := load.Probe(ctx, r.Target, "/")
		if err != nil {
			r.t.Errorf("a request failed: %v", err)
			return
		}
		mu.Lock()
		defer mu.Unlock()
		answers[results.Access{PID: reply.WorkerPID, Status: reply.Status, Group: reply.Group}]++
	}
	request()
	var clients sync.WaitGroup
	for range 4 {
		clients.Go(func() {
			for sleep.For(ctx, 2*time.Millisecond) == nil {
				request()
			}
			request()
		})
	}
	finish := func() map[results.Access]int {
		cancel()
		clients.Wait()
		return answers
	}
	r.t.Cleanup(func() { finish() })
	return finish
}

// collect stops the server, which must have had no fault, and counts its log's lines.
func (r *rig) collect() (dst string, workers []results.Worker, logged map[results.Access]int) {
	r.t.Helper()
	must(r.t, r.Stop())
	if faults := r.Faults(); len(faults) > 0 {
		r.t.Errorf("faults: %+v", faults)
	}
	dst, logged = r.t.TempDir(), map[results.Access]int{}
	workers, err := r.Collect(dst)
	must(r.t, err)
	must(r.t, results.ScanAccessLog(dst, func(a results.Access) error {
		logged[a]++
		return nil
	}))
	return dst, workers, logged
}
