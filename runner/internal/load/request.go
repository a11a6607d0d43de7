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
	var answer response
	conn, err := to.open(ctx, due.Add(g.client.Timeout), row)
	if err == nil {
		request := to.keepRequest
		last := conn.sent+1 >= g.client.Keepalive
		if last {
			request = to.lastRequest
		}
		answer, err = conn.exchange(request, scratch, io.Discard)
		answer.closing = answer.closing || last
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
		conn.closeAfterServer(scratch)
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

// open takes a kept connection or makes a new one, and notes how in row. A
// connection that comes with an error is the caller's to close.
//
// A kept connection is used unchecked and never retried, so that one which the
// server has closed shows as an error.
func (s *server) open(ctx context.Context, deadline time.Time, row *results.Request) (conn *connection, err error) {
	select {
	case conn = <-s.kept:
		row.Reused = true
		conn.setDeadline(deadline)
	default:
		began := time.Now()
		if conn, err = s.dial(ctx, deadline); err != nil {
			return nil, err
		}
		row.Connect = time.Since(began)
		if conn.session, err = s.driver.handshake(conn.tcp); err != nil {
			return conn, err
		}
		row.Handshake = time.Since(began) - row.Connect
	}
	row.Group, row.Resumed = conn.group, conn.resumed
	return conn, nil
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
