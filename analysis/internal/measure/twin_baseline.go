package measure

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/results"
)

// Reply is what a request to a twin got.
type Reply = results.Reply

func replyTo(q *results.Request) Reply {
	return Reply{Status: q.Status, Upstream: q.Upstream, Error: q.Error}
}

// unsent reports whether the load generator itself failed.
func unsent(r Reply) bool {
	return r.Error == results.ErrNoPorts || r.Error == results.ErrNoDescriptors || r.Error == results.ErrOverload
}

// Baseline counts the replies that one target got before the change.
type Baseline map[Reply]int

// Requests is the number of replies.
func (b Baseline) Requests() int { return b.count(func(Reply) bool { return true }) }

// Answered counts the whole responses, whatever their status.
func (b Baseline) Answered() int { return b.count(func(r Reply) bool { return r.Error == "" }) }

// Served counts the responses that are neither a fault nor a rate limit.
func (b Baseline) Served() int { return b.count(Reply.Served) }

func (b Baseline) count(where func(Reply) bool) (n int) {
	for reply, count := range b {
		if where(reply) {
			n += count
		}
	}
	return n
}

func (b Baseline) String() string {
	var replies []string
	for reply := range maps.Keys(b) {
		replies = append(replies, reply.String())
	}
	slices.Sort(replies)
	return cmp.Or(strings.Join(replies, " or "), "nothing")
}

// difference is how a reply stands to the baseline.
type difference int

const (
	same difference = iota
	worse
	// unclear is a reply that the baseline can neither excuse nor condemn.
	unclear
)

func (b Baseline) compare(r Reply) difference {
	switch {
	case len(b) == 0:
		return unclear
	case b[r] == 0 && r.Served() && b.Served() == 0:
		// What was broken before may work now.
		return same
	case b[r] == 0:
		return worse
	case len(b) > 1 && !r.Served() && !r.Limited():
		// A fault that came and went before the change would hide one that the change causes.
		return unclear
	}
	return same
}
