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

// A broken link is dialled again after firstPause, then ever less often, until
// patience runs out. An operation that went on for steadyTime starts afresh.
const (
	firstPause   = 250 * time.Millisecond
	longestPause = 15 * time.Second
	patience     = 10 * time.Minute
	steadyTime   = time.Minute
)

// adviceTime is the silence after which advice is given, while the wait goes on.
// A host that is starting answers sooner.
const adviceTime = time.Minute

// link is an SSH connection that is replaced when it breaks.
type link struct {
	name string
	spec lab.Host
	Options

	mu sync.Mutex
	// conn is nil while the link is down.
	conn *remote.Conn

	advised atomic.Bool
}

// open makes the first connection. A host that is starting may refuse both
// connections and logins, but never shows a wrong key.
func (l *link) open(ctx context.Context) error {
	const (
		pause     = 2 * time.Second
		loginTime = time.Minute
		// cutTime is how long logins that break off are repeated on any host.
		cutTime = 10 * time.Second
	)
	began := time.Now()
	answered := began
	for attempt := 0; ; attempt++ {
		conn, err := remote.Dial(ctx, l.name, l.spec)
		if _, wrongKey := errors.AsType[*remote.HostKeyError](err); err == nil || wrongKey || ctx.Err() != nil {
			l.conn = conn
			return err
		}
		if _, silent := errors.AsType[*remote.LinkError](err); silent {
			if cause := l.diagnose(ctx); cause != nil {
				return cause
			}
			answered = time.Now()
			l.advise(time.Since(began))
		}
		wait, purpose := l.Boot, "start"
		spent := time.Since(began) >= wait || time.Since(answered) >= loginTime
		if wait < cutTime && brokeOff(err) {
			// Attempts are counted, and not time, which the runner may have slept through.
			wait, purpose, spent = cutTime, "come back", attempt >= int(cutTime/pause)
		}
		if spent {
			return err
		}
		if attempt == 0 {
			l.Say(fmt.Sprintf("%v; waiting up to %v for it to %s", err, wait, purpose))
		}
		if err := sleep.For(ctx, pause); err != nil {
			return err
		}
	}
}

// brokeOff tells a connection that was made and lost from a wrong address or port,
// which is reported at once.
func brokeOff(err error) bool {
	return errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE) || errors.Is(err, io.EOF)
}

func (l *link) advise(silence time.Duration) {
	if l.Advice != "" && silence >= adviceTime && !l.advised.Swap(true) {
		l.Say(l.name + ": still no answer; " + l.Advice)
	}
}

func (l *link) diagnose(ctx context.Context) error {
	if l.Diagnose == nil {
		return nil
	}
	return l.Diagnose(ctx)
}

// do runs op, and again on a new connection whenever the link breaks under it.
func (l *link) do(ctx context.Context, op func(*remote.Conn) error) error {
	var cause error
	var down time.Duration
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		began := time.Now()
		conn, err := l.connection(ctx)
		if err == nil {
			err = op(conn)
		}
		if _, broken := errors.AsType[*remote.LinkError](err); !broken || ctx.Err() != nil {
			return err
		}
		l.drop(conn, err)
		// An attempt counts for steadyTime at most: the runner may have slept through it.
		if took := time.Since(began); conn != nil && took > steadyTime {
			pause, down, cause = firstPause, 0, nil
		} else if down += min(took, steadyTime) + pause; down > patience {
			return errors.Join(fmt.Errorf("gave up after %v: %w", patience, err), cause)
		}
		// Some causes can be cured from another terminal while the study waits.
		if conn == nil && cause == nil {
			if cause = l.diagnose(ctx); cause != nil {
				l.Say(cause.Error())
			} else {
				l.advise(down)
			}
		}
		if sleep.For(ctx, pause) != nil {
			return err
		}
	}
}

// within is do with a deadline on each attempt.
func (l *link) within(ctx context.Context, limit time.Duration, op func(context.Context, *remote.Conn) error) error {
	return l.do(ctx, func(c *remote.Conn) error {
		attempt, cancel := remote.WhileAwake(ctx, limit)
		defer cancel()
		err := op(attempt, c)
		if err != nil && ctx.Err() == nil && attempt.Err() != nil {
			return &lateError{l.name, limit}
		}
		return err
	})
}

// lateError reports an operation that outlasted its deadline on a sound link.
type lateError struct {
	host  string
	limit time.Duration
}

func (e *lateError) Error() string {
	return fmt.Sprintf("%s: the host answers, but has not finished within %v; check its load and its disk", e.host, e.limit)
}

func (l *link) connection(ctx context.Context) (*remote.Conn, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn == nil {
		conn, err := remote.Dial(ctx, l.name, l.spec)
		if err != nil {
			return nil, err
		}
		l.conn = conn
		l.Say(l.name + ": connected again")
	}
	return l.conn, nil
}

// drop discards a connection that broke.
func (l *link) drop(conn *remote.Conn, cause error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if conn != nil && conn == l.conn {
		_ = conn.Close()
		l.conn = nil
		l.Say(fmt.Sprintf("%v; its job goes on, and pqlab will dial again for %v", cause, patience))
	}
}

func (l *link) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.conn != nil {
		_ = l.conn.Close()
	}
}
