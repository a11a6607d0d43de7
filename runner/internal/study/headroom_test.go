package study

import (
	"errors"
	"testing"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

func TestAStudyWithoutTheHeadroomRunIsContinuedWithIt(t *testing.T) {
	m, err := scenarios.Parse("m.yaml", []byte(`builds: {new: {nginx: 1.26.3, openssl: 3.5.7}}
arms:
  A: {build: new, groups: [P-256]}
  B: {build: new, groups: [X25519MLKEM768, P-256]}
experiments:
  - {name: change, arms: A, rates: 200, steps: [{wait: 3s}, {reload: B}, {wait: 3s}, {reload: A}, {wait: 3s}]}
  - {name: cpu, arms: [A, B], rates: 200, interleave: {rounds: 10}}
  - {name: control, arms: B, rates: 200, steps: restart, expect: {errors: some}}
decision: {from: A, to: B, peak_rate: 2000, cores: 8, own_certificate: true}
`))
	if err != nil {
		t.Fatal(err)
	}
	planOf := func(m *scenarios.Matrix, only []string) *scenarios.Plan {
		plan, err := scenarios.NewPlan(m, scenarios.Options{Only: only})
		if err != nil {
			t.Fatal(err)
		}
		return plan
	}
	for _, only := range [][]string{nil, {"cpu"}, {"change"}} {
		released, dir, plan := *m, t.TempDir(), planOf(m, only)
		released.Experiments = m.Experiments[:3]
		host := results.Host{Threads: 1}
		study := &results.Study{Started: time.Now(), Matrix: released, Plan: *planOf(&released, only), Lab: results.Lab{Target: host, Load: host}}
		build := &results.Build{Name: "new", Server: results.Source{Name: "nginx", Version: "1.26.3"}, OpenSSL: results.Source{Version: "3.5.7"}}
		if err := errors.Join(results.WriteStudy(dir, study), results.WriteBuild(dir, build)); err != nil {
			t.Fatal(err)
		}
		f, err := FindFolder(dir, false, m, plan, "local")
		if err != nil {
			t.Fatal(err)
		}
		if err := f.reread(); err != nil {
			t.Fatal(err)
		}
		if !sameJSON(f.Previous.Plan, *plan) || len(f.Previous.Matrix.Experiments) != 4 {
			t.Errorf("with --only %q: continues with %+v", only, f.Previous.Plan)
		}
	}
}
