package stub

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net"
	"regexp"
	"sync"
)

const (
	recordHandshake = 0x16
	versionFastCGI  = 1
	modifierUWSGI   = 0
	proxyV1         = "PROXY "
	proxyV2         = "\r\n\r\n\x00\r\nQUIT\n"
	// peekSize holds any ClientHello that is in use.
	peekSize = 8 << 10
)

var (
	startsHTTP = regexp.MustCompile(`^[A-Z]+ (/|\*|http)`)
	startsSCGI = regexp.MustCompile(`^[0-9]+:CONTENT_LENGTH`)
)

// stub answers for one pool.
type stub struct {
	set       *Set
	name      string
	tlsConfig func() (*tls.Config, error)
}

func newStub(set *Set, name string) *stub {
	s := &stub{set: set, name: name}
	s.tlsConfig = sync.OnceValues(s.newTLSConfig)
	return s
}

// serve peels off a PROXY header and TLS, and answers what is inside in its own protocol.
func (s *stub) serve(ctx context.Context, raw net.Conn) {
	ctx, done := context.WithCancel(ctx)
	defer done()
	context.AfterFunc(ctx, func() { _ = raw.Close() })
	conn, secure := newPeekConn(raw, done), false
	for {
		first := conn.peek(1)
		switch {
		case len(first) == 0:
			return
		case bytes.HasPrefix(first, []byte(proxyV1)):
			_, _ = conn.reader.ReadSlice('\n')
			continue
		case bytes.HasPrefix(first, []byte(proxyV2)) && len(first) >= len(proxyV2)+4:
			_, _ = conn.reader.Discard(len(proxyV2) + 4 + int(binary.BigEndian.Uint16(first[len(proxyV2)+2:])))
			continue
		case first[0] == recordHandshake && !secure:
			config, err := s.tlsConfig()
			if err != nil || !s.noteHello(conn) {
				return
			}
			conn, secure = newPeekConn(tls.Server(conn, config), done), true
			continue
		case startsHTTP.Match(first):
			s.serveHTTP(conn, secure)
		case first[0] == versionFastCGI:
			s.serveFastCGI(conn)
		case first[0] == modifierUWSGI, startsSCGI.Match(first):
			s.serveGateway(conn)
		default:
			_, _ = io.Copy(conn, conn)
			return
		}
		<-ctx.Done()
		return
	}
}

// peekConn is a connection whose next bytes can be looked at.
type peekConn struct {
	net.Conn
	reader *bufio.Reader
	closed func()
}

func newPeekConn(conn net.Conn, closed func()) *peekConn {
	return &peekConn{conn, bufio.NewReaderSize(conn, peekSize), closed}
}

// peek waits for at least n bytes and returns all that have come, or none if so many never do.
func (c *peekConn) peek(n int) []byte {
	if _, err := c.reader.Peek(n); err != nil {
		return nil
	}
	all, _ := c.reader.Peek(c.reader.Buffered())
	return all
}

func (c *peekConn) Read(p []byte) (int, error) { return c.reader.Read(p) }

func (c *peekConn) Close() error {
	defer c.closed()
	return c.Conn.Close()
}
