package load

import (
	"context"
	"sync/atomic"

	"github.com/pqlab/pqlab/results"
)

// slot holds one request's row from its due time until it is written. It
// belongs to whoever carries out the request until ended is set.
type slot struct {
	row   results.Request
	from  *mixClient
	ended atomic.Bool
}

// ring puts rows back in due order, in fixed memory. One goroutine reserves slots
// and one drains them.
type ring struct {
	slots    []slot
	reserved int64
	drained  atomic.Int64
	// room wakes a call of reserve that found the ring full.
	room chan struct{}
}

func newRing(size int) *ring {
	return &ring{slots: make([]slot, size), room: make(chan struct{}, 1)}
}

// reserve returns the next slot, waiting if the ring is full. Such a wait shows
// in the rows as lateness.
func (r *ring) reserve(ctx context.Context) (*slot, error) {
	size := int64(len(r.slots))
	for r.reserved-r.drained.Load() == size {
		select {
		case <-r.room:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
	next := &r.slots[r.reserved%size]
	r.reserved++
	return next, nil
}

// drain writes rows in order, up to the first request that has not ended.
func (r *ring) drain(write func(*results.Request) error) error {
	for {
		oldest := &r.slots[r.drained.Load()%int64(len(r.slots))]
		if !oldest.ended.Load() {
			return nil
		}
		if err := write(&oldest.row); err != nil {
			return err
		}
		oldest.ended.Store(false)
		r.drained.Add(1)
		select {
		case r.room <- struct{}{}:
		default:
		}
	}
}
