package load

import (
	"context"
	"io"
	"time"

	"github.com/pqlab/pqlab/results"
)

const statusOK = 200

// server is an endpoint under load.
type server struct {
	*endpoint
	// kept holds the connections between requests. The oldest is taken first,
	// so that none sits unused until the server times it out.
	kept chan *connection
}

// perform carries out the request in s and ends its slot.
func (g *Generator) perform(ctx context.Context, origin time.Time, s *slot, scratch []byte) {
	row := &s.row
	due := origin.Add(row.Due)
	if row.Late = time.Since(due); row.Late >= g.client.Timeout {
		g.shed(s, row.Late)
		return
	}
	to := g.servers[row.Segment]
	deadline := due.Add(g.client.Timeout)
	conn, answer, err := g.attempt(ctx, to.take(), deadline, row, scratch)
	// A server may close an idle connection at any moment, as nginx does on a
	// reload. Browsers and HTTP libraries then repeat the request on a new one.
	if err != nil && row.Reused && !conn.heard && endedByPeer(err) {
		conn.close()
		row.Retried, row.Reused, row.Resumed, row.Group = true, false, false, ""
		conn, answer, err = g.attempt(ctx, nil, deadline, row, scratch)
	}
	row.Total = time.Since(due)
	row.Status, row.WorkerPID = answer.status, answer.workerPID
	if err != nil {
		if conn != nil {
			conn.close()
		}
		// A request that we broke off says nothing of the server: it gets no row.
		if ctx.Err() == nil {
			row.Error = classify(err)
			g.end(s)
		}
		return
	}
	if answer.status != statusOK {
		row.Error = results.ErrHTTP
	}
	g.end(s)
	if answer.closing {
		conn.awaitServerClose(scratch)
		g.spent.add(conn)
	} else {
		to.keep(conn)
	}
}

// shed ends a request without sending it.
func (g *Generator) shed(s *slot, late time.Duration) {
	s.row.Late, s.row.Total, s.row.Error = late, late, results.ErrOverload
	g.end(s)
}

func (g *Generator) end(s *slot) {
	g.requests.Add(1)
	if s.row.Error != "" {
		g.errors.Add(1)
	}
	s.ended.Store(true)
}

// attempt sends the request on kept or, if that is nil, on a new connection, and
// notes how in row. A connection that comes with an error is the caller's to close.
func (g *Generator) attempt(ctx context.Context, kept *connection, deadline time.Time, row *results.Request, scratch []byte) (conn *connection, answer response, err error) {
	to := g.servers[row.Segment]
	if conn = kept; conn != nil {
		row.Reused = true
		conn.setDeadline(deadline)
	} else if conn, err = to.connect(ctx, deadline, row); err != nil {
		return conn, answer, err
	}
	row.Group, row.Resumed = conn.group, conn.resumed
	request := to.keepRequest
	last := conn.sent+1 >= g.client.Keepalive
	if last {
		request = to.lastRequest
	}
	answer, err = conn.exchange(request, scratch, io.Discard)
	answer.closing = answer.closing || last
	return conn, answer, err
}

func endedByPeer(err error) bool {
	class := classify(err)
	return class == results.ErrEOF || class == results.ErrReset
}

// connect makes a connection and its session, and times both in row.
func (s *server) connect(ctx context.Context, deadline time.Time, row *results.Request) (*connection, error) {
	began := time.Now()
	conn, err := s.dial(ctx, deadline)
	if err != nil {
		return nil, err
	}
	row.Connect = time.Since(began)
	if conn.session, err = s.driver.handshake(conn.tcp); err != nil {
		return conn, err
	}
	row.Handshake = time.Since(began) - row.Connect
	return conn, nil
}

// take returns a kept connection, or nil if there is none.
func (s *server) take() *connection {
	select {
	case conn := <-s.kept:
		return conn
	default:
		return nil
	}
}

func (s *server) keep(conn *connection) {
	select {
	case s.kept <- conn:
	default:
		conn.close()
	}
}

// closeKept is for when no request is in flight.
func (s *server) closeKept() {
	for len(s.kept) > 0 {
		(<-s.kept).close()
	}
}
