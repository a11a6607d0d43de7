package history

import (
	"testing"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/results"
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
		if h := Of(s, s.Runs...).Rehearsals(p); len(h) != 1 || h[0].Run.Experiment != want {
			t.Errorf("want only the step of %s, got %d", want, len(h))
		}
	}
}
