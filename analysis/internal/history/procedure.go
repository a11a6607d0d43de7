package history

import (
	"slices"

	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/scenarios"
)

// Procedure is what a step amounts to for an operator. It is empty for a step that
// is none of these. A rollback's value is its name in the report.
type Procedure string

// The procedures. The old build is the one that the run began on.
const (
	// Swap leaves the old build.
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

func classify(c Change, first Setup) Procedure {
	switch {
	case c.Plan.Kind == scenarios.Rollback:
		return FastRollback
	case c.Plan.Kind != scenarios.Swap || c.From.Build == first.Build || c.To.Build != first.Build:
		return ""
	case c.To.Config.Build == first.Build:
		return LateRollback
	case c.To.AutoGroups():
		return BinaryOnlyRollback
	}
	return NaiveRollback
}

func classifyByArm(s *summary.Summary, c Change, swapped bool) Procedure {
	home := c.Run.Arm
	binary, _ := s.Study.Matrix.Arm(c.Plan.Binary)
	switch back := swapped && c.Plan.Binary == home; {
	case c.Plan.Kind == scenarios.Rollback:
		return FastRollback
	case c.Plan.Kind != scenarios.Swap:
	case back && c.Plan.Config == home:
		return LateRollback
	case back && c.To.AutoGroups():
		return BinaryOnlyRollback
	case back, c.Plan.Config == home && binary.Build != c.To.Config.Build && c.To.ListsMLKEM() && !listsMLKEM(binary):
		return NaiveRollback
	case !swapped && c.Plan.Binary != home:
		return Swap
	}
	return ""
}

// Rehearsals lists the changes that are evidence for a procedure: those made as an
// operator would make it.
func (cs Changes) Rehearsals(p Procedure) Changes {
	found := cs.Where(func(c Change) bool {
		switch {
		case c.ByArm != p, c.Plan.Unchecked, c.Blocked(), c.Plan.Kind == scenarios.Swap && c.Old == Kept:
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
