package traffic

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/sleep"
)

const (
	// Rate is a load that a busy machine can spare, in requests a second over all listeners.
	Rate = 200
	// The rate is raised, as far as maxRate, to give each listener listenerRate.
	listenerRate, maxRate = 8, 500
	// keptIdle is how long a kept connection rests before its second request.
	keptIdle = 300 * time.Millisecond
)

// Load is open-loop: a request starts when it is due, whatever has become of earlier
// ones, and its time counts from then. The listeners take turns, and on each a request
// on a new connection alternates with one on a kept connection, so that no listener
// goes long without either.
type Load struct {
	clients *Clients
	targets []Target
	// listeners has the indexes of each one's targets.
	listeners [][]int
	interval  time.Duration

	stop    context.CancelFunc
	running sync.WaitGroup
	// rows belongs to the pacer, and each row to its request, until they end.
	rows []*results.Request

	mu sync.Mutex
	// kept has each target's idle connections, the oldest first.
	kept map[int][]*connection
}

// StartLoad starts load that runs until [Load.Stop] or the end of ctx. A request's
// Due counts from origin, and its Segment is an index into targets.
func (c *Clients) StartLoad(ctx context.Context, targets []Target, rate int, origin time.Time) (*Load, error) {
	if rate <= 0 {
		return nil, fmt.Errorf("the load's rate is %d; it must be above zero", rate)
	}
	l := &Load{clients: c, targets: targets, kept: map[int][]*connection{}}
	places := map[string]int{}
	for i, t := range targets {
		if t.Unanswered != "" {
			continue
		}
		if _, known := places[t.Listener]; !known {
			places[t.Listener], l.listeners = len(l.listeners), append(l.listeners, nil)
		}
		l.listeners[places[t.Listener]] = append(l.listeners[places[t.Listener]], i)
	}
	if len(l.listeners) == 0 {
		return nil, errors.New("the server answered no HTTP request on any listener, so there is nothing to put load on")
	}
	l.interval = time.Second / time.Duration(max(rate, min(listenerRate*len(l.listeners), maxRate)))
	ctx, l.stop = context.WithCancel(ctx)
	// Origin may come from another process. From here on only the monotonic clock counts.
	start := time.Now()
	l.running.Go(func() { l.pace(ctx, start, start.Sub(origin)) })
	return l, nil
}

// Round is how long the load takes to ask for every target twice.
func (l *Load) Round() time.Duration {
	most := 0
	for _, targets := range l.listeners {
		most = max(most, len(targets))
	}
	return time.Duration(2*most*len(l.listeners)) * l.interval
}

// Stop waits for the requests in flight, and returns all of them in order of Due.
func (l *Load) Stop() []results.Request {
	l.stop()
	l.running.Wait()
	for _, idle := range l.kept {
		for _, conn := range idle {
			_ = conn.Close()
		}
	}
	clear(l.kept)
	rows := make([]results.Request, len(l.rows))
	for i, row := range l.rows {
		rows[i] = *row
	}
	return rows
}

// pace starts each request when it is due. When it falls behind it skips none, not
// even at the end, so the rows have no gap in which an outage could hide.
func (l *Load) pace(ctx context.Context, start time.Time, offset time.Duration) {
	var end time.Time
	for i := 0; ; i++ {
		after := time.Duration(i) * l.interval
		due := start.Add(after)
		if sleep.Until(ctx, due) != nil && end.IsZero() {
			end = time.Now()
		}
		if !end.IsZero() && due.After(end) {
			return
		}
		targets, turn := l.listeners[i%len(l.listeners)], i/len(l.listeners)
		row := &results.Request{Due: offset + after, Segment: targets[turn/2%len(targets)]}
		l.rows = append(l.rows, row)
		if late := time.Since(due); late >= timeout {
			row.Late, row.Total, row.Error = late, late, results.ErrOverload
			continue
		}
		l.running.Go(func() { l.perform(context.WithoutCancel(ctx), row, due, turn%2 == 0) })
	}
}

// perform opens a connection and keeps it or, if not opening, uses up a kept one.
func (l *Load) perform(ctx context.Context, row *results.Request, due time.Time, opening bool) {
	row.Late = time.Since(due)
	target := l.targets[row.Segment]
	var conn *connection
	if !opening {
		conn = l.takeKept(row.Segment)
	}
	conn = l.clients.request(ctx, target, conn, opening && !target.Limited, due.Add(timeout), row)
	row.Total = time.Since(due)
	if conn != nil {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.kept[row.Segment] = append(l.kept[row.Segment], conn)
	}
}

// takeKept returns a connection that has rested for long enough, or nil.
func (l *Load) takeKept(target int) *connection {
	l.mu.Lock()
	defer l.mu.Unlock()
	idle := l.kept[target]
	if len(idle) == 0 || time.Since(idle[0].idleSince) < keptIdle {
		return nil
	}
	l.kept[target] = idle[1:]
	return idle[0]
}
