// Package history replays the steps of a run as they were observed: what served
// before and after each, and what the step amounts to for an operator. Whatever
// needs the state of a server at a step reads it here.
package history

import (
	"cmp"
	"slices"

	"github.com/pqlab/pqlab/analysis/internal/measure"
	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
	"github.com/pqlab/pqlab/scenarios"
)

// OldMaster is what an earlier swap left of the server that it replaced.
type OldMaster int

// The states of an old master.
const (
	Gone OldMaster = iota
	// Kept waits for a fast rollback.
	Kept
	// Lingering was told to quit, and may still have connections.
	Lingering
)

// Change is one step of a run, or its start, which has no From and no step.
type Change struct {
	Run summary.Run
	// Index counts the run's steps from 0. It is -1 for the start.
	Index int
	Plan  scenarios.Step
	// Step is what was observed or, in a run without usable records, expected.
	Step measure.Step
	// From served before the step, and To is what the step tried to put in its place.
	From, To  Setup
	Procedure Procedure
	// Old is the old master as the step found it.
	Old OldMaster
}

// Changes are in the order of their runs and steps.
type Changes []Change

// Start is the change that began a run.
func Start(s *summary.Summary, r summary.Run) Change {
	return Change{Run: r, Index: -1, To: newSetup(s, s.PlannedBuild(r.Arm).Name, r.Arm)}
}

// Of has a change for each step that the runs made. A run without usable records
// has one for each step that it was to make.
func Of(s *summary.Summary, runs ...summary.Run) Changes {
	var all Changes
	for _, r := range runs {
		all = append(all, replay(s, r)...)
	}
	return all
}

func replay(s *summary.Summary, r summary.Run) (changes Changes) {
	start := Start(s, r).To
	first := origin(s, r, start)
	// replaced is what served before the last swap.
	serving, replaced := start, start
	// swapped is set from a Swap until the next rollback.
	old, swapped := Gone, first.Config.Name != start.Config.Name
	for i, step := range stepsOf(r) {
		c := Change{Run: r, Index: i, Plan: r.Plan.Steps[i], Step: step, From: serving, To: serving, Old: old}
		config := cmp.Or(c.Plan.Config, serving.Config.Name)
		switch c.Plan.Kind {
		case scenarios.Swap:
			c.To = newSetup(s, cmp.Or(s.PlannedBuild(c.Plan.Binary).Name, serving.Build), config)
		case scenarios.Reload:
			c.To = newSetup(s, serving.Build, config)
		case scenarios.Rollback:
			c.To = replaced
		}
		c.Procedure = classify(s, c, first, swapped)
		changes = append(changes, c)

		if step.Build != "" {
			serving = newSetup(s, step.Build, step.Config)
		} else if !r.Recorded() && c.Completed() {
			serving = c.To
		}
		if !c.Completed() {
			continue
		}
		switch c.Plan.Kind {
		case scenarios.Swap:
			replaced, old = c.From, leftBy(c.Plan)
			swapped = c.Procedure == Swap || swapped && !c.Procedure.IsRollback()
		case scenarios.Rollback:
			old, swapped = Gone, false
		case scenarios.Restart:
			old = Gone
		}
	}
	return changes
}

// origin is what a run's rollbacks lead back to. That is its start, unless it begins with the
// change already made: on a rehearsal's new arm, or with ML-KEM that a swap then takes away.
func origin(s *summary.Summary, r summary.Run, start Setup) Setup {
	of := func(arm string) Setup { return newSetup(s, s.PlannedBuild(arm).Name, arm) }
	if d := s.Study.Matrix.Decision; d != nil && r.Arm == d.To {
		return of(d.From)
	}
	for _, step := range r.Plan.Steps {
		if step.Kind == scenarios.Swap && start.HasMLKEM() && of(step.Binary).LacksMLKEM() {
			return of(step.Binary)
		}
	}
	return start
}

func stepsOf(r summary.Run) []measure.Step {
	if r.Recorded() {
		return r.Steps
	}
	var steps []measure.Step
	for _, plan := range r.Plan.Steps {
		steps = append(steps, measure.Step{Outcome: plan.Expect, Expect: plan.Expect})
	}
	return steps
}

// leftBy is what a completed swap leaves of the old master.
func leftBy(swap scenarios.Step) OldMaster {
	switch {
	case swap.KeepOld:
		return Kept
	case swap.Linger:
		return Lingering
	}
	return Gone
}

// IsStart reports whether c is the start of its run, and so no step.
func (c Change) IsStart() bool { return c.Index < 0 }

// Completed reports whether To came to serve.
func (c Change) Completed() bool { return c.IsStart() || c.Step.Outcome == scenarios.OK }

// Worked reports whether the step completed in a run that passed, and left a binary
// and config on disk that can start.
func (c Change) Worked() bool {
	return c.Run.Verdict == verdict.Pass && c.Step.Outcome == scenarios.OK && c.Step.Startable
}

// Blocked reports whether the step was meant to fail on an old master that lingers.
func (c Change) Blocked() bool { return c.Old == Lingering && c.Plan.Expect != scenarios.OK }

// DropsSockets reports whether the change leaves a reuseport socket without a worker.
func (c Change) DropsSockets() bool {
	return c.To.sockets() < c.From.sockets()
}

// KeepsClassical reports whether the change brings a library with ML-KEM, under a list without it.
func (c Change) KeepsClassical() bool {
	return c.From.LacksMLKEM() && c.To.HasMLKEM() && c.To.ListsOnlyClassical()
}

// Where lists the changes for which keep is true.
func (cs Changes) Where(keep func(Change) bool) Changes {
	return slices.DeleteFunc(slices.Clone(cs), func(c Change) bool { return !keep(c) })
}

// Windows lists the windows that saw requests after a signal, or after any if it is empty.
func (cs Changes) Windows(signal string) []measure.Window {
	var windows []measure.Window
	for _, c := range cs {
		for _, w := range c.Run.Windows {
			if w.Step == c.Index+1 && w.Requests > 0 && (signal == "" || w.Signal == signal) {
				windows = append(windows, w)
			}
		}
	}
	return windows
}
