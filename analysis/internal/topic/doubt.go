package topic

import (
	"cmp"
	"slices"

	"github.com/pqlab/pqlab/analysis/internal/summary"
)

// A doubt says why no claim may be judged by a measurement. It is empty if there is none.

const noInterval = "too few trials or rounds for an interval"

func doubtIf(doubted bool, why string) string {
	if doubted {
		return why
	}
	return ""
}

// scaledDoubt doubts a figure in microseconds, which depends on the rate.
func scaledDoubt(s *summary.Summary) string {
	return doubtIf(cmp.Or(s.RateScale, 1) != 1, "it depends on the rate, and this study's rates are scaled")
}

// experimentDoubt doubts every timing of an experiment.
func experimentDoubt(s *summary.Summary, experiment string) string {
	biased := s.BiasedIn(experiment)
	profiled := slices.ContainsFunc(s.Runs, func(r summary.Run) bool { return r.Experiment == experiment && r.Plan.Profile })
	return cmp.Or(doubtIf(biased, "the experiment's identical arms were measured apart"), doubtIf(profiled, "it includes the cost of profiling"))
}

// changeDoubt spares a control, whose change is the instrument's own error.
func changeDoubt(s *summary.Summary, c summary.Comparison) string {
	return cmp.Or(doubtIf(!c.Control, experimentDoubt(s, c.Experiment)), doubtIf(c.Interval == nil, noInterval))
}

// noErrorsDoubt doubts a count of no errors, unless a control has passed.
func noErrorsDoubt(s *summary.Summary) string {
	return doubtIf(len(s.PassedControls()) == 0, "no control shows that the instrument can see an outage")
}
