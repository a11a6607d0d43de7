// Package trace makes single handshakes with the lean client, and records what
// each put on the wire.
package trace

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"sync"
	"time"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/linkemu"
	"github.com/pqlab/pqlab/runner/internal/tls/lean"
	"github.com/pqlab/pqlab/runner/internal/tls/tlswatch"
	"github.com/pqlab/pqlab/scenarios"
)

// Loopback is where a server listens for a trace without a link.
const Loopback = "127.0.0.1"

const (
	// Handshakes overlap, but start far enough apart that none waits for another's
	// turn on the CPU. leastGap divides no usual round-trip time, for the same reason.
	leastGap, mostGap = 11 * time.Millisecond, 53 * time.Millisecond
	// spread is the time that even a few handshakes may take to start.
	spread = 500 * time.Millisecond
	// maxOpen keeps within the usual limit on descriptors.
	maxOpen = 500

	request = "GET / HTTP/1.1\r\nHost: " + builders.ServerName + "\r\nConnection: close\r\n\r\n"
)

// Run makes the plan's handshakes with the server on port: across line, or on
// Loopback if line is nil. One more comes first, unrecorded and without loss,
// which warms the server and fetches a ticket.
func Run(ctx context.Context, plan scenarios.Run, line *linkemu.Link, port int) ([]results.Handshake, error) {
	client, err := lean.ForClient(plan.Client, builders.ServerName)
	if err != nil {
		return nil, err
	}
	t := tracer{plan.Client, client, line, port}
	gap := max(leastGap, spread/time.Duration(plan.Trace.Handshakes))
	if first := t.connect(ctx, linkemu.Lossless).record(); first.Error == "" && first.Packets != nil {
		work := first.Handshake - time.Duration(first.Packets.RoundTrips)*plan.Link.RTT
		gap = max(gap, 3*work)
	}
	connections := make([]*connection, plan.Trace.Handshakes)
	ticker, open := time.NewTicker(min(gap, mostGap)), make(chan struct{}, maxOpen)
	defer ticker.Stop()
	var all sync.WaitGroup
	for i := 0; i < len(connections) && ctx.Err() == nil; i++ {
		open <- struct{}{}
		<-ticker.C
		all.Go(func() {
			connections[i] = t.connect(ctx, i+1)
			<-open
		})
	}
	all.Wait()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	handshakes := make([]results.Handshake, len(connections))
	for i, c := range connections {
		handshakes[i] = c.record()
	}
	return handshakes, nil
}

type tracer struct {
	scenarios.Client
	lean *lean.Client
	line *linkemu.Link
	port int
}

// connection is what became of one. Its times count from its start.
type connection struct {
	connected, secured, answered time.Duration
	seen                         tlswatch.Handshake
	flow                         *linkemu.Flow
	err                          error
}

func (t tracer) connect(ctx context.Context, number int) *connection {
	ctx, cancel := context.WithTimeout(ctx, t.Timeout)
	defer cancel()
	c, start := &connection{}, time.Now()
	var tcp net.Conn
	if t.line != nil {
		tcp, c.flow, c.err = t.line.Dial(ctx, t.port, number)
	} else {
		tcp, c.err = new(net.Dialer).DialContext(ctx, "tcp", net.JoinHostPort(Loopback, strconv.Itoa(t.port)))
	}
	if c.err != nil {
		return c
	}
	c.connected = time.Since(start)
	defer tcp.Close()
	defer context.AfterFunc(ctx, func() { _ = tcp.SetDeadline(time.Now()) })()

	watched := tlswatch.Wrap(&splitter{tcp, t.Split})
	session, err := t.lean.Handshake(watched)
	if c.seen, c.err = watched.Handshake(), err; err != nil {
		return c
	}
	c.secured = time.Since(start)
	defer session.Release()
	if c.err = exchange(session); c.err == nil {
		c.answered = time.Since(start)
		// Closing before the server does would answer its last packets with resets.
		_, _ = io.Copy(io.Discard, tcp)
	}
	return c
}

func exchange(session io.ReadWriter) error {
	if _, err := io.WriteString(session, request); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(session), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered with status %d", response.StatusCode)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

func (c *connection) record() results.Handshake {
	s := c.seen
	h := results.Handshake{
		Resumed: s.Resumed, Retried: s.Retry > 0, Flights: s.Flights,
		ClientHelloBytes: s.ClientHello, RetryBytes: s.Retry, SecondClientHelloBytes: s.SecondClientHello,
		ServerHelloBytes: s.ServerHello, ServerFlightBytes: s.ServerFlight, ClientBytes: s.ClientBytes, ServerBytes: s.ServerBytes,
	}
	if s.Group != 0 {
		h.Group = scenarios.GroupName(s.Group)
	}
	if c.flow != nil {
		h.Connect, h.Handshake, h.Total = c.connected, max(c.secured-c.connected, 0), c.answered
		h.Packets = c.flow.Packets(s.HelloEnd, s.ClientBytes, s.ServerBytes)
	}
	if errors.Is(c.err, os.ErrDeadlineExceeded) || errors.Is(c.err, context.DeadlineExceeded) {
		h.Error = string(results.ErrTimeout)
	} else if op, ok := errors.AsType[*net.OpError](c.err); ok {
		// Without the ports, equal errors read the same.
		h.Error = op.Err.Error()
	} else if c.err != nil {
		h.Error = c.err.Error()
	}
	return h
}

// splitter sends the start of its first write by itself. Go turns Nagle's
// algorithm off, so that makes a segment, and the rest follows at once.
type splitter struct {
	net.Conn
	first int
}

func (s *splitter) Write(p []byte) (int, error) {
	first := s.first
	s.first = 0
	if first == 0 || first >= len(p) {
		return s.Conn.Write(p)
	}
	if n, err := s.Conn.Write(p[:first]); err != nil {
		return n, err
	}
	n, err := s.Conn.Write(p[first:])
	return first + n, err
}
