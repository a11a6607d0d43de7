package load

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/netip"
	"time"

	"github.com/pqlab/pqlab/scenarios"
)

// linger is how long a server gets to close a connection that is finished with.
const linger = time.Second

// Target is a server of the lab.
type Target struct {
	// Address is HOST:PORT. ServerName is the name on the certificate.
	Address, ServerName string
	// RootPEM holds the only certificates that are trusted.
	RootPEM []byte
}

// endpoint is a target made ready, so that a request need only connect.
type endpoint struct {
	address netip.AddrPort
	driver  driver
	// keepRequest leaves the connection open and lastRequest does not.
	keepRequest, lastRequest []byte
}

func newEndpoint(client scenarios.Client, target Target, path string) (*endpoint, error) {
	resolved, err := net.ResolveTCPAddr("tcp", target.Address)
	if err != nil {
		return nil, err
	}
	if resolved.IP == nil || resolved.Port == 0 {
		return nil, fmt.Errorf("address %q is not of the form HOST:PORT", target.Address)
	}
	e := &endpoint{address: netip.AddrPortFrom(resolved.AddrPort().Addr().Unmap(), uint16(resolved.Port))}
	if e.keepRequest, e.lastRequest, err = formatRequests(target.ServerName, path); err != nil {
		return nil, err
	}
	if e.driver, err = newDriver(client, target); err != nil {
		return nil, err
	}
	return e, nil
}

// stream is a TCP connection.
type stream interface {
	net.Conn
	CloseWrite() error
}

// connection is one TCP connection, with its session once it has one.
type connection struct {
	tcp stream
	session
	// sent counts the requests made on it.
	sent int
	// heard is set once a byte of the latest request's response has come.
	heard   bool
	unwatch func() bool
}

// dial connects. The deadline goes on to cover all that is done with the
// connection, and the end of ctx closes it.
func (e *endpoint) dial(ctx context.Context, deadline time.Time) (*connection, error) {
	tcp, err := dialSocket(ctx, e.address, deadline)
	if err != nil {
		return nil, err
	}
	return &connection{tcp: tcp, unwatch: context.AfterFunc(ctx, func() { _ = tcp.Close() })}, nil
}

func (c *connection) setDeadline(deadline time.Time) {
	// This fails only on a closed connection, as the next read or write will.
	_ = c.tcp.SetDeadline(deadline)
}

// exchange sends a request and reads its response, copying the body to body.
func (c *connection) exchange(request, scratch []byte, body io.Writer) (response, error) {
	c.sent++
	c.heard = false
	if _, err := c.Write(request); err != nil {
		return response{}, err
	}
	return readResponse(c, scratch, body)
}

func (c *connection) Read(p []byte) (int, error) {
	n, err := c.ReadWriter.Read(p)
	c.heard = c.heard || n > 0
	return n, err
}

// awaitServerClose waits for the server's FIN before we close. TIME_WAIT falls
// on the side that closes first, and there it would use up the client's ports
// at a few hundred connections a second. No close_notify is sent, because the
// server's closed socket would answer it with a reset.
func (c *connection) awaitServerClose(scratch []byte) {
	c.setDeadline(time.Now().Add(linger))
	for {
		if _, err := c.tcp.Read(scratch); err != nil {
			return
		}
	}
}

// detach gives up all but the socket.
func (c *connection) detach() {
	c.unwatch()
	c.release()
}

func (c *connection) close() {
	c.detach()
	_ = c.tcp.Close()
}
