package scenarios

import "slices"

// armSkipper leaves unsupported arms out of a plan, and remembers which it met.
type armSkipper struct {
	unsupported []Unsupported
	met         map[string]bool
}

// arm reports whether the experiment skips the arm.
func (s *armSkipper) arm(e Experiment, name string) bool {
	if !e.SkipUnsupported || s.index(name) < 0 {
		return false
	}
	s.met[name] = true
	return true
}

// run reports whether the experiment skips the run. A step that is
// expected to be refused needs nothing served.
func (s *armSkipper) run(e Experiment, r Run) bool {
	r.Steps = slices.DeleteFunc(slices.Clone(r.Steps), func(step Step) bool { return step.Expect == Refused })
	skip := false
	for _, name := range r.UsedArms() {
		skip = s.arm(e, name) || skip
	}
	return skip
}

func (s *armSkipper) index(arm string) int {
	return slices.IndexFunc(s.unsupported, func(u Unsupported) bool { return u.Arm == arm })
}

// inOrder lists the arms that were left out, in the matrix's order.
func (s *armSkipper) inOrder(m *Matrix) []Unsupported {
	var met []Unsupported
	for _, arm := range m.Arms {
		if s.met[arm.Name] {
			met = append(met, s.unsupported[s.index(arm.Name)])
		}
	}
	return met
}
