package measure

import "github.com/pqlab/pqlab/results"

// slowestAnswer is the wait for the slowest answer. Answers must come in order of due time.
type slowestAnswer struct {
	interval
	// later counts the answers that were due in the first half of the wait, and quick
	// those of them that took under a twentieth of it. In a queue, none could.
	later, quick int
}

func (s *slowestAnswer) add(q *results.Request) {
	switch wait := s.length(); {
	case q.Total > wait:
		*s = slowestAnswer{interval: interval{q.Due, q.Due + q.Total}}
	case q.Due < s.from+wait/2:
		if s.later++; q.Total < wait/20 {
			s.quick++
		}
	}
}

// overtaken reports whether later requests were answered while the slowest waited, which rules out a queue.
func (s *slowestAnswer) overtaken() bool { return 3*s.quick > s.later }
