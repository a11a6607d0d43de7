package agent

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"time"

	"github.com/pqlab/pqlab/results"
)

// The two jobs of a run talk over one TCP connection, so that the runner's SSH connection
// has no part in their timing. The load host sends its token, compares clocks,
// names the start, and at last says that its load has ended.

const (
	// connectTimeout is how long the servers wait for the load host.
	connectTimeout = 3 * time.Minute
	// replyTimeout bounds each exchange.
	replyTimeout = 15 * time.Second
	// leadTime lies between naming the start and the start.
	leadTime = 150 * time.Millisecond
	// clockRounds is the number of times the clocks are compared.
	clockRounds = 24
)

var errPeerLost = errors.New("its job ended, it went down, or the network between the hosts failed; check that it is up and in reach")

// message is the load host's line. One with nothing set asks for the time.
// Every line is answered with the target's time in Unix nanoseconds.
type message struct {
	// Start is time zero on the target's clock, in Unix nanoseconds.
	Start int64 `json:",omitempty"`
	Done  bool  `json:",omitempty"`
}

type control struct {
	conn net.Conn
	in   *json.Decoder
}

func newControl(conn net.Conn) *control { return &control{conn, json.NewDecoder(conn)} }

// acceptControl waits for the connection that brings the token.
func acceptControl(ctx context.Context, listener *net.TCPListener, token string) (*control, error) {
	defer context.AfterFunc(ctx, func() { _ = listener.SetDeadline(time.Now()) })()
	if err := listener.SetDeadline(time.Now().Add(connectTimeout)); err != nil {
		return nil, err
	}
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil && ctx.Err() == nil {
			return nil, fmt.Errorf("the load host did not connect within %v: %w", connectTimeout, err)
		} else if err != nil {
			break
		}
		got := make([]byte, len(token))
		_ = conn.SetDeadline(time.Now().Add(replyTimeout / 3))
		if _, err := io.ReadFull(conn, got); err == nil && subtle.ConstantTimeCompare(got, []byte(token)) == 1 {
			return newControl(conn), nil
		}
		_ = conn.Close()
	}
	return nil, context.Cause(ctx)
}

// answerUntil tells the time until a message satisfies wanted.
func (c *control) answerUntil(deadline time.Time, wanted func(message) bool) (message, error) {
	_ = c.conn.SetDeadline(deadline)
	for {
		var m message
		err := c.in.Decode(&m)
		if err == nil {
			err = json.NewEncoder(c.conn).Encode(time.Now().UnixNano())
		}
		if err != nil {
			return m, fmt.Errorf("lost the load host (%w): %w", err, errPeerLost)
		}
		if wanted(m) {
			return m, nil
		}
	}
}

func dialControl(ctx context.Context, address, token string) (*control, error) {
	dialer := net.Dialer{Timeout: replyTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	if _, err := io.WriteString(conn, token); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return newControl(conn), nil
}

// ask sends a message and returns the target's time.
func (c *control) ask(m message) (unixNano int64, err error) {
	_ = c.conn.SetDeadline(time.Now().Add(replyTimeout))
	if err = json.NewEncoder(c.conn).Encode(m); err == nil {
		err = c.in.Decode(&unixNano)
	}
	if err != nil {
		return 0, fmt.Errorf("lost the target (%w): %w", err, errPeerLost)
	}
	return unixNano, nil
}

// compareClocks keeps the quickest exchange. The target read its clock at some
// moment within it, so half its length bounds the error.
func compareClocks(ask func(message) (int64, error)) (results.Clock, error) {
	best := results.Clock{Uncertainty: math.MaxInt64}
	for range clockRounds {
		sent := time.Now()
		theirs, err := ask(message{})
		if err != nil {
			return results.Clock{}, err
		}
		if half := time.Since(sent) / 2; half < best.Uncertainty {
			best = results.Clock{Offset: time.Duration(theirs-sent.UnixNano()) - half, Uncertainty: half}
		}
	}
	return best, nil
}
