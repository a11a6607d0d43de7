package measure

import (
	"slices"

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
