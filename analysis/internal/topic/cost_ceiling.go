package topic

import (
	"cmp"
	"math"

	"github.com/pqlab/pqlab/analysis/internal/stats"
	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
	"github.com/pqlab/pqlab/scenarios"
)

// costCeilings has each arm's measured ceiling, and its change from each arm listed before it.
func costCeilings(s *summary.Summary, e scenarios.Experiment) []summary.Measurement {
	var ceilings, changes []summary.Measurement
	change := func(a, b float64) float64 { return stats.Round(100 * (b/a - 1)) }
	for _, arm := range e.Arms {
		to, ok := costCeiling(s, e.Name, arm)
		if !ok {
			continue
		}
		for _, from := range ceilings {
			changes = append(changes, summary.Measurement{
				Name: "ceiling_delta_pct", Labels: s.PairLabels(e.Name, from.Labels["arm"], arm), Value: change(from.Value, to.Value), Unit: "%",
				Range: &[2]float64{change(from.Range[1], to.Range[0]), change(from.Range[0], to.Range[1])},
				Basis: "the least and the most that the searches allow", Caveat: cmp.Or(from.Caveat, to.Caveat),
			})
		}
		ceilings = append(ceilings, to)
	}
	return append(ceilings, changes...)
}

func costCeiling(s *summary.Summary, experiment, arm string) (summary.Measurement, bool) {
	m := summary.Measurement{Name: "ceiling_per_s", Labels: s.Labels(experiment, arm), Unit: "/s", Range: &[2]float64{math.Inf(1), 0}}
	var sustained []float64
	for _, c := range s.Ceilings {
		if c.Experiment != experiment || c.Arm != arm || c.Verdict != verdict.Pass || c.Sustained == nil {
			continue
		}
		rate := float64(*c.Sustained)
		sustained = append(sustained, rate)
		m.Range[0] = min(m.Range[0], *cmp.Or(c.Sustainable, &rate))
		m.Range[1] = max(m.Range[1], float64(*cmp.Or(c.NotSustained, c.Sustained)))
		m.Caveat = cmp.Or(m.Caveat, caveatIf(c.AtLeast || c.Bound != verdict.ByServer, "a search ended before the server was saturated"))
	}
	if len(sustained) == 0 {
		return m, false
	}
	m.Value, m.Basis = stats.Round(stats.Mean(sustained)), "from held to not held, "+table.Count(len(sustained), "trial")
	return m, true
}
