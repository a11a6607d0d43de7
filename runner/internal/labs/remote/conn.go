// Package remote runs commands and moves files on a lab's hosts, by SSH and
// SFTP. Every operation ends when its context does or when the connection dies.
// A failed command (ExitError), a broken connection (ConnError) and a refused
// host key (HostKeyError) are wrapped with the host's name, so match them with errors.As.
package remote

import (
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/pqlab/pqlab/infra/lab"
	"github.com/pqlab/pqlab/runner/internal/sleep"
)

// maxCommands leaves room for SFTP within OpenSSH's ten sessions a connection.
const maxCommands = 8

// timeouts say how long to wait for a silent host.
type timeouts struct {
	handshake time.Duration
	// The connection is dead after this many keep-alive intervals without a byte.
	interval time.Duration
	misses   int
}

// Conn is a connection to one host. It is safe for concurrent use. A connection that has
// died stays dead: dial again.
type Conn struct {
	name    string
	address string
	socket  *socket
	client  *ssh.Client
	// alive ends with the connection; its cause is a *ConnError.
	alive    context.Context
	kill     context.CancelCauseFunc
	watchers sync.WaitGroup
	commands chan struct{}

	filesMu sync.Mutex
	files   *sftp.Client
}

// Dial logs in to h, which errors call name. The context bounds the login only.
func Dial(ctx context.Context, name string, h lab.Host) (*Conn, error) {
	c, err := dial(ctx, name, h.SSH, timeouts{handshake: 30 * time.Second, interval: 5 * time.Second, misses: 6})
	if err != nil {
		return nil, hostError{name, err}
	}
	return c, nil
}

func dial(ctx context.Context, name string, s lab.SSH, p timeouts) (*Conn, error) {
	sock, client, err := logIn(ctx, s, p.handshake)
	if err != nil {
		return nil, err
	}
	// Otherwise the kernel goes on sending what a dead connection or a killed runner
	// left, and the host may carry out a command long after its repeat.
	sock.discardOnClose(true)
	c := &Conn{name: name, address: s.Address, socket: sock, client: client, commands: make(chan struct{}, maxCommands)}
	c.alive, c.kill = context.WithCancelCause(context.Background())
	c.watchers.Go(func() { c.fail(fmt.Errorf("the connection ended: %w", client.Wait())) })
	c.watchers.Go(func() { c.sendKeepAlives(p) })
	c.watchers.Go(func() { c.watchSilence(p) })
	return c, nil
}

// Close ends the connection and every operation on it. It may be called again.
func (c *Conn) Close() error {
	c.socket.discardOnClose(false)
	c.fail(net.ErrClosed)
	c.watchers.Wait()
	return nil
}

// fail ends the connection. The first reason given is the one reported.
func (c *Conn) fail(reason error) {
	c.kill(&ConnError{Address: c.address, Err: reason})
	_ = c.socket.Close()
}

// ping returns once the host has answered or the connection has died.
func (c *Conn) ping() {
	if _, _, err := c.client.SendRequest("keepalive@openssh.com", true, nil); err != nil {
		c.fail(fmt.Errorf("the connection ended: %w", err))
	}
}

func (c *Conn) sendKeepAlives(p timeouts) {
	for sleep.For(c.alive, p.interval) == nil {
		c.ping()
	}
}

// watchSilence counts intervals rather than setting a deadline, so that a
// runner that was suspended does not blame the host. Any byte is a sign of
// life: on a slow connection an answer can queue behind a download.
func (c *Conn) watchSilence(p timeouts) {
	for missed := 0; sleep.For(c.alive, p.interval) == nil; {
		missed++
		if c.socket.heard.Swap(false) {
			missed = 0
		}
		if missed >= p.misses {
			c.fail(fmt.Errorf("the host has been silent for %v", time.Duration(missed)*p.interval))
		}
	}
}

// socket notes when anything arrives.
type socket struct {
	net.Conn
	heard atomic.Bool
}

// discardOnClose says whether closing drops what has not been delivered yet.
func (s *socket) discardOnClose(discard bool) {
	switch conn := s.Conn.(type) {
	case tunnel:
		conn.jump.discardOnClose(discard)
	case *net.TCPConn:
		linger := -1
		if discard {
			linger = 0
		}
		_ = conn.SetLinger(linger)
	}
}

func (s *socket) Read(p []byte) (int, error) {
	n, err := s.Conn.Read(p)
	if n > 0 {
		s.heard.Store(true)
	}
	return n, err
}
