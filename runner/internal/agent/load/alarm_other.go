//go:build !linux

package load

import (
	"context"
	"time"
)

// alarm wakes one goroutine, as nearly on time as Go's own timers can.
type alarm struct {
	ctx   context.Context
	timer *time.Timer
}

// newAlarm returns an alarm that stops working when ctx ends.
func newAlarm(ctx context.Context) (*alarm, error) {
	return &alarm{ctx: ctx, timer: time.NewTimer(0)}, nil
}

// sleepUntil returns no earlier than when, unless it fails.
func (a *alarm) sleepUntil(when time.Time) error {
	a.timer.Reset(time.Until(when))
	select {
	case <-a.timer.C:
	case <-a.ctx.Done():
	}
	return context.Cause(a.ctx)
}

func (a *alarm) close() {
	a.timer.Stop()
}
