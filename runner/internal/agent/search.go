package agent

import "github.com/pqlab/pqlab/scenarios"

// search chooses the rates that close in on a ceiling. It doubles the rate until
// one is not held, and then bisects. One hiccup can spoil a probe, so a rate
// counts as not held only when it fails twice running.
type search struct {
	scenarios.Saturate
	// rate is the next to try, and doubted is set if it has failed once.
	rate    int
	doubted bool
	// held is the highest rate held and lost the lowest not held; 0 is none.
	held, lost int
	made       int
}

func (s *search) done() bool {
	closeEnough := s.lost > 0 && float64(s.lost-s.held) <= max(1, float64(s.held)*s.PrecisionPct/100)
	return closeEnough || s.held >= s.Max || s.made >= s.Probes
}

// learn takes the outcome of a probe at s.rate, and chooses the next.
func (s *search) learn(held bool) {
	s.made++
	switch {
	case held:
		s.held = s.rate
	case !s.doubted:
		s.doubted = true
		return
	default:
		s.lost = s.rate
	}
	s.doubted = false
	if s.lost == 0 {
		s.rate = min(2*s.held, s.Max)
	} else {
		s.rate = (s.held + s.lost) / 2
	}
}
