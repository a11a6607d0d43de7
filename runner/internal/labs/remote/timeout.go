package remote

import (
	"context"
	"time"

	"github.com/pqlab/pqlab/runner/internal/sleep"
)

// WithAwakeTimeout is context.WithTimeout, but does not count the time for which
// the runner is suspended, so that on waking it does not blame the host.
func WithAwakeTimeout(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	const maxTick = time.Second
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for left := limit; left > 0 && ctx.Err() == nil; left -= maxTick {
			_ = sleep.For(ctx, min(left, maxTick))
		}
		cancel(context.DeadlineExceeded)
	}()
	return ctx, func() { cancel(nil) }
}
