package measure

import (
	"slices"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

// Control reports whether the run must see an outage, whatever its cause. Its
// pass proves that the instrument sees one.
func (r *Run) Control() bool { return r.Plan.Expect.Errors == scenarios.ErrorsSome }

// Disruptive reports whether the run's steps are allowed to harm requests, or meant
// to by more than a plain restart. Such a run is no rehearsal of a procedure,
// though it may be a control.
func (r *Run) Disruptive() bool {
	steps := r.Plan.Steps
	restarts := slices.ContainsFunc(steps, func(s scenarios.Step) bool { return s.Kind == scenarios.Restart }) &&
		!slices.ContainsFunc(steps, func(s scenarios.Step) bool { return s.Expect != scenarios.OK })
	return r.ToleratesErrors() || r.Control() && !restarts
}

// metRestart reports whether q may have been in flight between the start of a restart and that of the next step.
func (r *Run) metRestart(q *results.Request) bool {
	from, to := q.Due-r.Evidence.Uncertainty, q.Due+q.Total+r.Evidence.Uncertainty
	for i, step := range r.Steps {
		if step.Kind == scenarios.Restart && step.Start <= to && (i+1 == len(r.Steps) || from < r.Steps[i+1].Start) {
			return true
		}
	}
	return false
}
