package topic

import (
	"testing"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
)

func TestAChangeOfCeilingSpansBothSearches(t *testing.T) {
	s := &summary.Summary{Study: studytest.Experiments(t, `[{name: e, arms: [A, B], saturate: {p99: 50ms}}]`)}
	for arm, rates := range map[string][2]int{"A": {1000, 1250}, "B": {800, 900}} {
		s.Ceilings = append(s.Ceilings, summary.Ceiling{
			Experiment: "e", Arm: arm, Verdict: verdict.Pass, Search: verdict.Search{Sustained: &rates[0], NotSustained: &rates[1], Bound: verdict.ByServer},
		})
	}
	if m := cost(s).Measurements[2]; m.Name != "ceiling_delta_pct" || m.Value != -20 || *m.Range != [2]float64{-36, -10} || m.Caveat != "" {
		t.Errorf("got %+v with range %v", m, m.Range)
	}
	s.Ceilings[0].Bound = verdict.ByClient
	claimSays(t, cost(s).Measurements[2].Caveat, "before the server was saturated")
}
