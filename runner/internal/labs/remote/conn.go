// Package remote runs commands and moves files on a lab's hosts, by SSH and
// SFTP. A link is one SSH connection. Every operation ends when its context
// does or when the link dies, and tells a failed command (ExitError), a broken
// link (LinkError) and a refused host key (HostKeyError) apart; errors name
// the host, so match them with errors.As.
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

// patience is how long a silent host is waited for.
type patience struct {
	handshake time.Duration
	// The link is dead after this many keep-alive intervals without a byte.
	interval time.Duration
	misses   int
}

// Conn is a link to one host. It is safe for concurrent use. A link that has
// died stays dead: dial again.
type Conn struct {
	name    string
	address string
	socket  *socket
	client  *ssh.Client
	// alive ends with the link; its cause is a *LinkError.
	alive    context.Context
	kill     context.CancelCauseFunc
	watchers sync.WaitGroup
	commands chan struct{}

	filesMu sync.Mutex
	files   *sftp.Client
}

// Dial logs in to h, which errors call name. The context bounds the login only.
func Dial(ctx context.Context, name string, h lab.Host) (*Conn, error) {
	c, err := dial(ctx, name, h.SSH, patience{handshake: 30 * time.Second, interval: 5 * time.Second, misses: 6})
	if err != nil {
		return nil, hostError{name, err}
	}
	return c, nil
}

func dial(ctx context.Context, name string, s lab.SSH, p patience) (*Conn, error) {
	sock, client, err := logIn(ctx, s, p.handshake)
	if err != nil {
		return nil, err
	}
	// Otherwise the kernel goes on sending what a dead link or a killed runner
	// left, and the host may carry out a command long after its repeat.
	sock.discardOnClose(true)
	c := &Conn{name: name, address: s.Address, socket: sock, client: client, commands: make(chan struct{}, maxCommands)}
	c.alive, c.kill = context.WithCancelCause(context.Background())
	c.watchers.Go(func() { c.die(fmt.Errorf("the connection ended: %w", client.Wait())) })
	c.watchers.Go(func() { c.sendKeepAlives(p) })
	c.watchers.Go(func() { c.watchSilence(p) })
	return c, nil
}

// Close ends the link and every operation on it. It may be called again.
func (c *Conn) Close() error {
	c.socket.discardOnClose(false)
	c.die(net.ErrClosed)
	c.watchers.Wait()
	return nil
}

// die ends the link. The first reason given is the one reported.
func (c *Conn) die(reason error) {
	c.kill(&LinkError{Address: c.address, Err: reason})
	_ = c.socket.Close()
}

// ping returns once the host has answered or the link has died.
func (c *Conn) ping() {
	if _, _, err := c.client.SendRequest("keepalive@openssh.com", true, nil); err != nil {
		c.die(fmt.Errorf("the connection ended: %w", err))
	}
}

func (c *Conn) sendKeepAlives(p patience) {
	for sleep.For(c.alive, p.interval) == nil {
		c.ping()
	}
}

// watchSilence counts intervals rather than setting a deadline, so that a
// runner that was suspended does not blame the host. Any byte is a sign of
// life: on a slow link an answer can queue behind a download.
func (c *Conn) watchSilence(p patience) {
	for missed := 0; sleep.For(c.alive, p.interval) == nil; {
		missed++
		if c.socket.heard.Swap(false) {
			missed = 0
		}
		if missed >= p.misses {
			c.die(fmt.Errorf("the host has been silent for %v", time.Duration(missed)*p.interval))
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
