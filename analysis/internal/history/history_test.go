package history

import (
	"fmt"
	"slices"
	"testing"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

func derive(t *testing.T, study *results.Study, edits ...func(*studytest.Run)) *summary.Summary {
	t.Helper()
	dir := studytest.Write(t, study, edits...)
	stored, err := results.ReadStudy(dir)
	if err != nil {
		t.Fatal(err)
	}
	s, err := summary.Derive(t.Context(), dir, stored)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestANaiveRollbackFromTheStartIsNoForwardSwap(t *testing.T) {
	s := derive(t, studytest.Experiments(t, `[{name: back, arms: [B], rates: [20], steps: [{wait: 2s}, {swap: {binary: A, config: B}}, {wait: 2s}]},
  {name: forth, arms: [A], rates: [20], steps: [{wait: 2s}, {swap: {binary: B, config: A}}, {wait: 2s}]}]`))
	for p, want := range map[Procedure]string{NaiveRollback: "back", Swap: "forth"} {
		if h := Of(s, s.Runs...).Attempts(p); len(h) != 1 || h[0].Run.Experiment != want {
			t.Errorf("want only the step of %s, got %d", want, len(h))
		}
	}
}

func TestStepsAreNamedByBuild(t *testing.T) {
	const matrix = `name: test
builds:
  old: {nginx: 1.26.3, openssl: 3.0.20}
  new: {nginx: 1.26.3, openssl: 3.5.7}
arms:
  A: {build: old, groups: [X25519]}
  A2: {build: old, groups: [X25519, P-256]}
  B: {build: new, groups: [X25519MLKEM768, X25519]}
  Bc: {build: new, groups: [X25519]}
experiments:
  - {name: e, arms: [%s], rates: [0], steps: [%s]}
`
	for _, c := range []struct {
		arm, steps string
		want       []Procedure
	}{
		{"A", "{swap: B}, {swap: {binary: A, config: A2}}, {swap: A}", []Procedure{Swap, LateRollback, ""}},
		{"A", "{swap: B}, {swap: A2}", []Procedure{Swap, LateRollback}},
		{"A", "{swap: B}, {swap: Bc}, {swap: {binary: A2, config: Bc}}", []Procedure{Swap, "", NaiveRollback}},
		{"A", "{swap: B}, {swap: {binary: A, config: B, expect: refused}}, {swap: A}", []Procedure{Swap, NaiveRollback, LateRollback}},
		{"A", "{swap: {to: B, keep_old: true}}, rollback, {reload: A2}, {swap: B}", []Procedure{Swap, FastRollback, "", Swap}},
		{"B", "{swap: A}, {swap: B}", []Procedure{LateRollback, Swap}},
		{"B", "{swap: {binary: A, config: Bc}}", []Procedure{NaiveRollback}},
		{"Bc", "{swap: B}, {swap: Bc}", []Procedure{Swap, LateRollback}},
	} {
		s := derive(t, studytest.Matrix(t, fmt.Sprintf(matrix, c.arm, c.steps), scenarios.Options{}))
		var got []Procedure
		for _, change := range Of(s, s.Runs...) {
			got = append(got, change.Procedure)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("from %s, %s: got %q, want %q", c.arm, c.steps, got, c.want)
		}
	}
}
