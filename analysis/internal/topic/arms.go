package topic

import (
	"reflect"
	"slices"

	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
	"github.com/pqlab/pqlab/scenarios"
)

// sameExcept reports whether two arms differ in nothing but their names and what erase removes.
func sameExcept(s *summary.Summary, a, b string, erase func(*scenarios.Arm)) bool {
	rest := func(name string) scenarios.Arm {
		arm, _ := s.Study.Matrix.Arm(name)
		arm.Name, arm.Variant = "", scenarios.Variant{}
		erase(&arm)
		return arm
	}
	return reflect.DeepEqual(rest(a), rest(b))
}

func eraseGroups(arm *scenarios.Arm) { arm.Groups, arm.RawGroups = nil, "" }

// negotiatedGroups lists what an arm negotiated: the same config, such as groups
// "auto", may mean other work with another library.
func negotiatedGroups(s *summary.Summary, experiment, arm string) (groups []string) {
	for _, r := range passedRuns(s.Where(func(r summary.Run) bool { return r.Experiment == experiment && r.Arm == arm })) {
		for group := range r.Groups {
			groups = append(groups, group)
		}
	}
	slices.Sort(groups)
	return slices.Compact(groups)
}

func passedRuns(runs []summary.Run) []summary.Run {
	return slices.DeleteFunc(slices.Clone(runs), func(r summary.Run) bool { return r.Verdict != verdict.Pass })
}
