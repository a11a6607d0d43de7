package summary

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pqlab/pqlab/analysis/internal/measure"
	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
	"github.com/pqlab/pqlab/scenarios"
)

// procedure is what a step amounts to for an operator.
type procedure int

const (
	otherProcedure procedure = iota
	// forwardSwap leaves the arm that the run began with.
	forwardSwap
	// fastRollback revives a kept master.
	fastRollback
	// lateRollback swaps back to the first binary with its config.
	lateRollback
	// naiveRollback swaps back to the first binary, or a classical one, but keeps the new config.
	naiveRollback
)

// attempt is one step of a run. Its index counts from 0.
type attempt struct {
	run   Run
	index int
	step  measure.Step
}

type history []attempt

// attempts finds the steps of runs that are the given procedure. A run that does
// harm on purpose rehearses nothing, but may show the naive rollback's.
func (s *Summary) attempts(runs []Run, want procedure) history {
	var h history
	for _, r := range runs {
		if r.Provokes() && want != naiveRollback {
			continue
		}
		// away is set while another arm than the first serves, and kept while an old master waits
		// or, with lingers, may still be quitting.
		away, kept, lingers := false, false, false
		for i, step := range stepsOf(r) {
			plan, home := r.Plan.Steps[i], r.Plan.Arms[0]
			is := otherProcedure
			switch {
			case plan.Kind == scenarios.Rollback && plan.Expect == scenarios.OK:
				is = fastRollback
			case plan.Kind != scenarios.Swap || plan.Unchecked || kept:
			case lingers && plan.Expect != scenarios.OK:
			case away && plan.Binary == home && plan.Config != home && s.automatic(plan.Config):
			case away && plan.Binary == home && plan.Config != home, plan.Binary != home && plan.Config == home && s.strandsConfig(plan):
				is = naiveRollback
			case plan.Expect != scenarios.OK:
			case away && plan.Binary == home:
				is = lateRollback
			case !away && plan.Binary != home:
				is = forwardSwap
			}
			if is == want {
				h = append(h, attempt{r, i, step})
			}
			if step.Outcome == scenarios.OK && plan.Kind != scenarios.Reload && plan.Kind != scenarios.Occupy {
				kept, lingers = plan.KeepOld, plan.Linger
				if plan.Kind != scenarios.Restart {
					away = plan.Kind == scenarios.Swap && plan.Binary != home
				}
			}
		}
	}
	if want == forwardSwap || want == lateRollback {
		return s.withoutHazards(h)
	}
	return h
}

// withoutHazards drops the swaps that ran into a hazard without an error, which
// vouch for nothing. Those that kept a classical list stay if no other swap ended
// post-quantum: they are then the upgrade that the study rehearses.
func (s *Summary) withoutHazards(swaps history) history {
	postQuantum := slices.ContainsFunc(swaps, func(a attempt) bool { return scenarios.PostQuantum(a.step.Group) })
	return swaps.where(func(a attempt) bool {
		return !a.worked() || !slices.ContainsFunc(s.setupChanges(a.run), func(c change) bool {
			return c.index == a.index && (c.dropsSockets() || postQuantum && c.keepsClassical())
		})
	})
}

// stepsOf gives the steps that r made or, if it has no usable records, was to make.
func stepsOf(r Run) []measure.Step {
	if r.Recorded() {
		return r.Steps
	}
	var steps []measure.Step
	for _, plan := range r.Plan.Steps {
		steps = append(steps, measure.Step{Outcome: plan.Expect, Expect: plan.Expect})
	}
	return steps
}

// strandsConfig reports whether a swap puts a classical arm's binary under the
// post-quantum config of another build.
func (s *Summary) strandsConfig(plan scenarios.Step) bool {
	binary, _ := s.Study.Matrix.Arm(plan.Binary)
	config, _ := s.Study.Matrix.Arm(plan.Config)
	return binary.Build != config.Build && listsMLKEM(config) && !listsMLKEM(binary)
}

// automatic reports whether the named arm has a config that any build accepts.
func (s *Summary) automatic(config string) bool {
	arm, _ := s.Study.Matrix.Arm(config)
	return automatic(arm)
}

func (h history) where(keep func(attempt) bool) history {
	return slices.DeleteFunc(slices.Clone(h), func(a attempt) bool { return !keep(a) })
}

// worked reports whether the step did its job unnoticed and left files that can start.
func (a attempt) worked() bool {
	return a.run.Verdict == verdict.Pass && a.step.Outcome == scenarios.OK && a.step.Startable
}

// windows lists the windows that saw requests after a signal, or after any if it is empty.
func (h history) windows(signal string) []measure.Window {
	var windows []measure.Window
	for _, a := range h {
		for _, w := range a.run.Windows {
			if w.Step == a.index+1 && w.Requests > 0 && (signal == "" || w.Signal == signal) {
				windows = append(windows, w)
			}
		}
	}
	return windows
}

// distinct lists what describe says of the attempts, without repeats.
func (h history) distinct(describe func(attempt) string) string {
	var texts []string
	for _, same := range Fold(h, describe) {
		texts = append(texts, describe(same[0]))
	}
	return strings.Join(texts, "; ")
}

// overview says what was done, how often and how long it took. It is empty if h is.
func (h history) overview() string {
	if len(h) == 0 {
		return ""
	}
	var longest time.Duration
	for _, a := range h {
		longest = max(longest, a.step.End-a.step.Start)
	}
	what := h.distinct(func(a attempt) string {
		return fmt.Sprintf("%s, in a run from %s at %s/s", a.step.Step, a.run.Arm, table.Thousands(a.run.Rate))
	})
	return fmt.Sprintf("Worked %d of %s (%s). The longest took %.1f s, planned waits included.", len(h), table.Count(len(h), "time"), what, longest.Seconds())
}

// afterSignal says what requests met after a signal. It is empty if none was seen.
func (h history) afterSignal(signal string) string {
	windows := h.windows(signal)
	if len(windows) == 0 {
		return ""
	}
	var requests, errors int
	var worst float64
	var share measure.Share
	for _, w := range windows {
		requests, errors = requests+w.Requests, errors+w.Errors
		share.Add(w.After)
		if w.P99 != nil {
			worst = max(worst, *w.P99)
		}
	}
	text := fmt.Sprintf("Sent %s: %s in %s just after it, and p99 at most %.1f ms.",
		table.Count(len(windows), "time"), table.Count(errors, "error"), table.Count(requests, "request"), worst/1000)
	if share.Answered > 0 {
		text += " Post-quantum share afterwards: " + ShareText(share) + "."
	}
	return text
}

// outcome says what served after the attempts, which all worked. It is empty if h is.
func (h history) outcome() string {
	if len(h) == 0 {
		return ""
	}
	return fmt.Sprintf("Seen %s: %s.", table.Count(len(h), "time"),
		h.distinct(func(a attempt) string { return "build " + a.step.Build + " served with " + a.step.Group }))
}
