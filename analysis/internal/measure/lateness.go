package measure

import (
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

// compact saves memory by merging neighbouring intervals with no edge among them into one
// of the same total length. The result of during stays the same for a wait whose ends are
// among the edges, or yet to come.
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
