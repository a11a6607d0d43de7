package host

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/pqlab/pqlab/infra/lab"
	"github.com/pqlab/pqlab/runner/internal/labs/remote"
	"github.com/pqlab/pqlab/runner/internal/sleep"
)

// A broken connection is dialled again after firstPause, then ever less often, until
// redialTimeout has passed. An operation that went on for stableAfter starts afresh.
const (
	firstPause    = 250 * time.Millisecond
	maxPause      = 15 * time.Second
	redialTimeout = 10 * time.Minute
	stableAfter   = time.Minute
)

// adviseAfter is the silence after which advice is given, while the wait goes on.
// A host that is starting answers sooner.
const adviseAfter = time.Minute

// redialer is an SSH connection that is replaced when it breaks.
type redialer struct {
	name string
	spec lab.Host
	Options

	mu sync.Mutex
	// current is nil while the connection is down.
	current *remote.Conn

	advised atomic.Bool
}

// open makes the first connection. A host that is starting may refuse both
// connections and logins, but never shows a wrong key.
func (r *redialer) open(ctx context.Context) error {
	const (
		pause        = 2 * time.Second
		loginTimeout = time.Minute
		// resetTimeout is how long logins that break off are repeated on any host.
		resetTimeout = 10 * time.Second
	)
	began := time.Now()
	answered := began
	for attempt := 0; ; attempt++ {
		conn, err := remote.Dial(ctx, r.name, r.spec)
		if _, wrongKey := errors.AsType[*remote.HostKeyError](err); err == nil || wrongKey || ctx.Err() != nil {
			r.current = conn
			return err
		}
		if _, silent := errors.AsType[*remote.ConnError](err); silent {
			if cause := r.diagnose(ctx); cause != nil {
				return cause
			}
			answered = time.Now()
			r.advise(time.Since(began))
		}
		wait, purpose := r.BootTimeout, "start"
		giveUp := time.Since(began) >= wait || time.Since(answered) >= loginTimeout
		if wait < resetTimeout && wasReset(err) {
			// Attempts are counted, and not time, which the runner may have slept through.
			wait, purpose, giveUp = resetTimeout, "come back", attempt >= int(resetTimeout/pause)
		}
		if giveUp {
			return err
		}
		if attempt == 0 {
			r.Say(fmt.Sprintf("%v; waiting up to %v for it to %s", err, wait, purpose))
		}
		if err := sleep.For(ctx, pause); err != nil {
			return err
		}
	}
}

// wasReset tells a connection that was made and lost from a wrong address or port,
// which is reported at once.
func wasReset(err error) bool {
	return errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, io.EOF)
}

func (r *redialer) advise(silence time.Duration) {
	if r.Advice != "" && silence >= adviseAfter && !r.advised.Swap(true) {
		r.Say(r.name + ": still no answer; " + r.Advice)
	}
}

func (r *redialer) diagnose(ctx context.Context) error {
	if r.Diagnose == nil {
		return nil
	}
	return r.Diagnose(ctx)
}

// do runs op, and again on a new connection whenever the current one breaks.
func (r *redialer) do(ctx context.Context, op func(*remote.Conn) error) error {
	var cause error
	var down time.Duration
	for pause := firstPause; ; pause = min(2*pause, maxPause) {
		began := time.Now()
		conn, err := r.connection(ctx)
		if err == nil {
			err = op(conn)
		}
		if _, broken := errors.AsType[*remote.ConnError](err); !broken || ctx.Err() != nil {
			return err
		}
		r.drop(conn, err)
		// An attempt counts for stableAfter at most: the runner may have slept through it.
		if took := time.Since(began); conn != nil && took > stableAfter {
			pause, down, cause = firstPause, 0, nil
		} else if down += min(took, stableAfter) + pause; down > redialTimeout {
			return errors.Join(fmt.Errorf("gave up after %v: %w", redialTimeout, err), cause)
		}
		// Some causes can be cured from another terminal while the study waits.
		if conn == nil && cause == nil {
			if cause = r.diagnose(ctx); cause != nil {
				r.Say(cause.Error())
			} else {
				r.advise(down)
			}
		}
		if sleep.For(ctx, pause) != nil {
			return err
		}
	}
}

// doWithTimeout is do with a deadline on each attempt.
func (r *redialer) doWithTimeout(ctx context.Context, limit time.Duration, op func(context.Context, *remote.Conn) error) error {
	return r.do(ctx, func(c *remote.Conn) error {
		attempt, cancel := remote.WithAwakeTimeout(ctx, limit)
		defer cancel()
		err := op(attempt, c)
		if err != nil && ctx.Err() == nil && attempt.Err() != nil {
			return &timeoutError{r.name, limit}
		}
		return err
	})
}

// timeoutError reports an operation that outlasted its deadline on a working connection.
type timeoutError struct {
	host  string
	limit time.Duration
}

func (e *timeoutError) Error() string {
	return fmt.Sprintf("%s: the host answers, but has not finished within %v; check its load and its disk", e.host, e.limit)
}

func (r *redialer) connection(ctx context.Context) (*remote.Conn, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current == nil {
		conn, err := remote.Dial(ctx, r.name, r.spec)
		if err != nil {
			return nil, err
		}
		r.current = conn
		r.Say(r.name + ": connected again")
	}
	return r.current, nil
}

// drop discards a connection that broke.
func (r *redialer) drop(conn *remote.Conn, cause error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if conn != nil && conn == r.current {
		_ = conn.Close()
		r.current = nil
		r.Say(fmt.Sprintf("%v; its job goes on, and pqlab will try to reconnect for %v", cause, redialTimeout))
	}
}

func (r *redialer) close() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.current != nil {
		_ = r.current.Close()
	}
}
