package verdict

import (
	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/results"
)

// twin asks whether the steps and their load were carried out. What they left behind is for the decision.
func (j *judge) twin() {
	t := j.run.Twin
	if t.Trial != nil && t.Trial.Exit != 0 {
		j.fail("the changed server did not start")
	}
	for i, step := range t.Steps {
		switch {
		case step.Exit == 0:
		case step.Action == results.ActionStart, step.Action == results.ActionBaseline, step.Action == results.ActionControl:
			// None of these involves the change.
			j.inconclusive("%s ended with status %d", t.StepName(i), step.Exit)
		default:
			j.fail("%s ended with status %d", t.StepName(i), step.Exit)
		}
		load := t.Loads[i]
		if load == nil {
			continue
		}
		if load.Requests != step.Load.Requests {
			j.inconclusive("the load of %s made %s, and has records of %d; repeat the rehearsal", t.StepName(i), table.Count(step.Load.Requests, "request"), load.Requests)
		}
		if load.Unsent > 0 {
			j.inconclusive("the load generator could not make %s of %s; repeat the rehearsal when the machine is less busy", table.Count(load.Unsent, "request"), t.StepName(i))
		}
	}
	if j.run.Errors > t.AllowedErrors {
		j.fail("%s did not get what the same request got before the change", table.Count(j.run.Errors, "request"))
	}
	if t.Stray > 0 {
		j.inconclusive("the records have %s outside every step's load; repeat the rehearsal", table.Count(t.Stray, "request"))
	}
	if made := len(t.Steps); made < len(t.Needed) && len(j.failures)+len(j.obstacles) == 0 {
		j.inconclusive("it ended before %s; repeat the rehearsal", t.StepName(made))
	}
}
