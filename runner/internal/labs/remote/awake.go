package remote

import (
	"context"
	"time"

	"github.com/pqlab/pqlab/runner/internal/sleep"
)

// WhileAwake is context.WithTimeout by a clock that all but stands still while
// the runner is suspended, so that on waking it does not blame the host.
func WhileAwake(ctx context.Context, limit time.Duration) (context.Context, context.CancelFunc) {
	const longestTick = time.Second
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for left := limit; left > 0 && ctx.Err() == nil; left -= longestTick {
			_ = sleep.For(ctx, min(left, longestTick))
		}
		cancel(context.DeadlineExceeded)
	}()
	return ctx, func() { cancel(nil) }
}
