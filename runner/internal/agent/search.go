package agent

import "github.com/pqlab/pqlab/scenarios"

// search chooses the rates that close in on a ceiling. It doubles the rate until
// one is not sustained, and then bisects. One hiccup can spoil a probe, so a rate
// counts as not sustained only when it fails twice running.
type search struct {
	scenarios.Saturate
	// rate is the next to try, and failedOnce is set if it has failed once.
	rate       int
	failedOnce bool
	// sustained is the highest rate sustained and failed the lowest not sustained; 0 is none.
	sustained, failed int
	made              int
}

func (s *search) done() bool {
	closeEnough := s.failed > 0 && float64(s.failed-s.sustained) <= max(1, float64(s.sustained)*s.PrecisionPct/100)
	return closeEnough || s.sustained >= s.Max || s.made >= s.Probes
}

// record takes the outcome of a probe at s.rate, and chooses the next.
func (s *search) record(sustained bool) {
	s.made++
	switch {
	case sustained:
		s.sustained = s.rate
	case !s.failedOnce:
		s.failedOnce = true
		return
	default:
		s.failed = s.rate
	}
	s.failedOnce = false
	if s.failed == 0 {
		s.rate = min(2*s.sustained, s.Max)
	} else {
		s.rate = (s.sustained + s.failed) / 2
	}
}
