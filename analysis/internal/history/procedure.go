package history

import (
	"slices"

	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/scenarios"
)

// Procedure is what a step amounts to for an operator. It is empty for a step that
// is none of these. A rollback's value is its name in the report.
type Procedure string

// The procedures. The old build is that of the run's origin.
const (
	// Swap leaves the old build, or the first arm for another of that build.
	Swap Procedure = "swap"
	// FastRollback returns to what a swap kept.
	FastRollback Procedure = "fast"
	// LateRollback swaps back to the old build, with a config of that build.
	LateRollback Procedure = "late"
	// BinaryOnlyRollback swaps back under another build's config that any build accepts.
	BinaryOnlyRollback Procedure = "binary-only"
	// NaiveRollback swaps back under any other config.
	NaiveRollback Procedure = "naive"
)

// IsRollback reports whether p is a way back.
func (p Procedure) IsRollback() bool { return p != "" && p != Swap }

// classify goes by build, since several arms may share one.
func classify(s *summary.Summary, c Change, first Setup, swapped bool) Procedure {
	if c.Plan.Kind == scenarios.Rollback {
		return FastRollback
	} else if c.Plan.Kind != scenarios.Swap {
		return ""
	}
	fromOld, toOld, oldConfig := c.From.Build == first.Build, c.To.Build == first.Build, c.To.Config.Build == first.Build
	switch {
	case fromOld && toOld:
		return classifyOnOneBuild(c, first, swapped)
	case toOld && oldConfig:
		return LateRollback
	case toOld && c.To.AutoGroups():
		return BinaryOnlyRollback
	case toOld:
		return NaiveRollback
	case !fromOld:
		return ""
	}
	// A run that begins post-quantum can try the naive rollback with its first step.
	if binary, _ := s.Study.Matrix.Arm(c.Plan.Binary); oldConfig && c.To.ListsMLKEM() && !listsMLKEM(binary) {
		return NaiveRollback
	}
	return Swap
}

// classifyOnOneBuild goes by config, since nothing else changes.
func classifyOnOneBuild(c Change, first Setup, swapped bool) Procedure {
	switch from, to := c.From.Config.Name, c.To.Config.Name; {
	case from == to:
	case from == first.Config.Name && c.Plan.Binary != first.Config.Name:
		return Swap
	case to == first.Config.Name && swapped:
		return LateRollback
	}
	return ""
}

// Attempts lists the changes that tried a procedure as an operator would, and so are
// evidence for it.
func (cs Changes) Attempts(p Procedure) Changes {
	found := cs.Where(func(c Change) bool {
		switch {
		case c.Procedure != p, c.Plan.Unchecked, c.Blocked(), c.Plan.Kind == scenarios.Swap && c.Old == Kept:
			return false
		// The naive rollback is tried for the harm that it does.
		case p == NaiveRollback:
			return true
		}
		return c.Plan.Expect == scenarios.OK && !c.Run.Disruptive()
	})
	if p == Swap || p == LateRollback {
		return found.withoutHazards()
	}
	return found
}

// withoutHazards drops the swaps that ran into a hazard without an error, which
// prove nothing. Those that kept a classical list stay if no other swap ended
// post-quantum: they are then the upgrade that the study rehearses.
func (cs Changes) withoutHazards() Changes {
	postQuantum := slices.ContainsFunc(cs, func(c Change) bool { return scenarios.PostQuantum(c.Step.Group) })
	return cs.Where(func(c Change) bool {
		hazard := c.DropsSockets() || postQuantum && c.KeepsClassical()
		return !hazard || !c.Worked()
	})
}
