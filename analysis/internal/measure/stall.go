package measure

import (
	"container/heap"
	"math"
	"time"

	"github.com/pqlab/pqlab/results"
)

// stalls finds the longest time in which some request was waiting and none was
// answered. Failures with no answer between them count as one wait, so that a
// closed port is a stall too. Requests must come in order of due time.
type stalls struct {
	waiting endings
	// since is when the present wait began, and failing when the first of the
	// failures since the last answer began to wait.
	since   time.Duration
	failing *time.Duration
	segment int

	longest interval
}

func (s *stalls) add(q *results.Request) {
	s.advance(q.Due)
	if len(s.waiting) == 0 {
		s.since = q.Due
		if q.Segment != s.segment {
			s.failing = nil
		}
	}
	s.segment = q.Segment
	heap.Push(&s.waiting, ending{q.Due + q.Total, q.Error == ""})
}

func (s *stalls) advance(now time.Duration) {
	for len(s.waiting) > 0 && s.waiting[0].at <= now {
		end, _ := heap.Pop(&s.waiting).(ending)
		wait := interval{s.since, end.at}
		if end.answered {
			s.since, s.failing = end.at, nil
		} else if s.failing == nil {
			s.failing = new(s.since)
		} else {
			wait.from = *s.failing
		}
		if wait.length() > s.longest.length() {
			s.longest = wait
		}
	}
}

// finish gives the longest stall.
func (s *stalls) finish() interval {
	s.advance(math.MaxInt64)
	return s.longest
}

type ending struct {
	at       time.Duration
	answered bool
}

// endings is a heap, earliest first.
type endings []ending

func (e *endings) Len() int           { return len(*e) }
func (e *endings) Less(i, j int) bool { return (*e)[i].at < (*e)[j].at }
func (e *endings) Swap(i, j int)      { (*e)[i], (*e)[j] = (*e)[j], (*e)[i] }

func (e *endings) Push(x any) {
	end, _ := x.(ending)
	*e = append(*e, end)
}

func (e *endings) Pop() any {
	last := (*e)[len(*e)-1]
	*e = (*e)[:len(*e)-1]
	return last
}
