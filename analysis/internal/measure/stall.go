package measure

import (
	"container/heap"
	"math"
	"slices"
	"time"

	"github.com/pqlab/pqlab/results"
)

// behind is the lateness from which the generator counts as held up itself.
const behind = 5 * time.Millisecond

// lateness lists the times in which the generator was behind. Requests must come in order of due time.
type lateness []interval

func (l *lateness) add(q *results.Request) {
	if q.Late < behind {
		return
	}
	if n := len(*l); n > 0 && (*l)[n-1].to >= q.Due {
		(*l)[n-1].to = max((*l)[n-1].to, q.Due+q.Late)
	} else {
		*l = append(*l, interval{q.Due, q.Due + q.Late})
	}
}

// mostLate is the length at which a lateness is compacted.
const mostLate = 4096

// compact joins the times that no edge parts, into one of the same total length. What
// during says stays the same for a wait whose ends are among the edges, or yet to come.
func (l *lateness) compact(edges ...time.Duration) {
	all := *l
	joined, last := all[:1], all[len(all)-1]
	for _, i := range all[1 : len(all)-1] {
		before := &joined[len(joined)-1]
		if slices.ContainsFunc(edges, interval{before.from, i.to}.contains) {
			joined = append(joined, i)
		} else {
			before.to += i.length()
		}
	}
	*l = append(joined, last)
}

// during says for how much of a wait the generator was behind.
func (l *lateness) during(wait interval) (late time.Duration) {
	for _, i := range *l {
		late += max(min(i.to, wait.to)-max(i.from, wait.from), 0)
	}
	return late
}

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

func (s *slowestAnswer) overtaken() bool { return 3*s.quick > s.later }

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
