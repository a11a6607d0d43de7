package traffic

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/load"
	"github.com/pqlab/pqlab/runner/internal/agent/rehearse/stub"
	"github.com/pqlab/pqlab/runner/internal/tls/survey"
	"github.com/pqlab/pqlab/scenarios"
)

// maxBody is how much of a response is read. The rest of a large download is left.
const maxBody = 256 << 10

func (t Target) url() *url.URL {
	host := cmp.Or(t.Name, t.Address)
	if stub.IsSocket(host) {
		host = "localhost"
	}
	return &url.URL{Scheme: "http", Host: host, Path: cmp.Or(t.Path, "/")}
}

// connection is one to a site, ready for a request.
type connection struct {
	net.Conn
	reader          *bufio.Reader
	group, protocol string
	// passedThrough is set if a stub ended its TLS, not the server.
	passedThrough bool
	idleSince     time.Time
	// location is the last response's, without its query.
	location string
}

// connect makes a connection as the PQ browser, and times it in row.
func (c *Clients) connect(ctx context.Context, site Site, deadline time.Time, row *results.Request) (*connection, error) {
	ctx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	began := time.Now()
	raw, err := c.surveySite(site).Open(ctx)
	if err != nil {
		return nil, err
	}
	row.Connect = time.Since(began)
	conn := &connection{Conn: raw}
	if site.TLS {
		secured := tls.Client(raw, survey.BrowserConfig(site.Name))
		if err := secured.HandshakeContext(ctx); err != nil {
			_ = raw.Close()
			return nil, err
		}
		row.Handshake = time.Since(began) - row.Connect
		state := secured.ConnectionState()
		conn.Conn, conn.group, conn.protocol = secured, scenarios.GroupName(uint16(state.CurveID)), scenarios.TLS13
		if state.Version != tls.VersionTLS13 {
			conn.protocol = scenarios.TLS12
		}
		conn.passedThrough = stub.Named(state.PeerCertificates[0].Subject.CommonName) != ""
	}
	conn.reader = bufio.NewReader(conn.Conn)
	return conn, nil
}

// request asks for a target over kept or, if that is nil, over a new connection, and
// notes in row all but its Due, Late and Total. With keep, it returns the connection
// if that can take another request. Otherwise the connection is closed.
func (c *Clients) request(ctx context.Context, t Target, kept *connection, keep bool, deadline time.Time, row *results.Request) *connection {
	conn := kept
	if row.Reused = kept != nil; kept == nil {
		var err error
		if conn, err = c.connect(ctx, t.Site, deadline, row); err != nil {
			row.Error = load.Classify(err)
			return nil
		}
	}
	heard, open, err := conn.exchange(t, keep, deadline, row)
	if open {
		conn.idleSince = time.Now()
		return conn
	}
	_ = conn.Close()
	if err == nil {
		return nil
	}
	class := load.Classify(err)
	// A server may close an idle connection at any moment, as nginx does on a reload.
	// A browser then repeats the request on a new one. It repeats no other.
	if row.Reused && !heard && (class == results.ErrEOF || class == results.ErrReset) {
		row.Retried, row.Group, row.Protocol = true, "", ""
		return c.request(ctx, t, nil, keep, deadline, row)
	}
	// TLS reports its faults as errors of the connection. What is left is the parser's.
	if _, ofConnection := errors.AsType[*net.OpError](err); class == results.ErrTLS && !ofConnection {
		class = results.ErrHTTP
	}
	row.Error = class
	return nil
}

// exchange makes one request. heard says that some of a response came, and open that another request may follow.
func (conn *connection) exchange(t Target, keep bool, deadline time.Time, row *results.Request) (heard, open bool, err error) {
	row.Group, row.Protocol = conn.group, conn.protocol
	request := &http.Request{URL: t.url(), Close: !keep, Header: http.Header{"User-Agent": {stub.UserAgent}, "Accept": {"*/*"}}}
	var text bytes.Buffer
	if err := request.Write(&text); err != nil {
		return false, false, err
	}
	_ = conn.SetDeadline(deadline) // This fails only on a closed connection, as the write will.
	if _, err := conn.Write(text.Bytes()); err != nil {
		return false, false, err
	}
	if _, err := conn.reader.Peek(1); err != nil {
		return false, false, err
	}
	response, err := http.ReadResponse(conn.reader, request)
	for err == nil && response.StatusCode == http.StatusEarlyHints {
		response, err = http.ReadResponse(conn.reader, request)
	}
	if err != nil {
		return true, false, err
	}
	// Closing the body would read all the rest of it. Closing the connection is enough.
	row.Status, row.Upstream, row.Dismissed = response.StatusCode, response.Header.Get(stub.Header), keep && response.Close
	conn.location, _, _ = strings.Cut(response.Header.Get("Location"), "?")
	n, err := io.Copy(io.Discard, io.LimitReader(response.Body, maxBody))
	return true, err == nil && n < maxBody && keep && !response.Close, err
}
