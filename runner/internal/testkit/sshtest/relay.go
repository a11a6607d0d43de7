package sshtest

import (
	"bytes"
	"errors"
	"io"
	"net"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
)

// Relay stands for the network on the way to a Server. It delays what it
// carries, and can be cut or frozen.
type Relay struct {
	// Address is 127.0.0.1 with Port.
	Address, Port string

	server *Server
	delay  time.Duration

	mu       sync.Mutex
	changed  *sync.Cond
	conns    map[*relayed]bool
	frozen   bool
	refusing bool
	traffic  []transfer
}

// relayed is one connection. Near leads to the client.
type relayed struct {
	near, far *net.TCPConn
	// abandoned is set once the client has closed or reset it.
	abandoned bool
}

type transfer struct {
	at    time.Time
	bytes int
}

// NewRelay runs a relay until the test ends. Delay applies in each direction.
func NewRelay(t testing.TB, server *Server, delay time.Duration) *Relay {
	t.Helper()
	joinNetwork := labtest.SameNetwork(t)
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	r := &Relay{
		Address: listener.Addr().String(), Port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port),
		server: server, delay: delay, conns: map[*relayed]bool{},
	}
	r.changed = sync.NewCond(&r.mu)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			near, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			running.Go(func() {
				joinNetwork()
				r.serve(near)
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		r.Cut()
		r.change(func() { r.frozen = false })
		running.Wait()
	})
	return r
}

// KnownHost is the line for known_hosts of the server as seen through the relay.
func (r *Relay) KnownHost() string {
	return "[127.0.0.1]:" + r.Port + " " + r.server.HostKey.Public + "\n"
}

// Cut resets every connection, and each new one until Mend.
func (r *Relay) Cut() {
	r.change(func() {
		r.refusing = true
		for pair := range r.conns {
			pair.reset()
		}
	})
}

// Freeze passes nothing and closes nothing until Mend.
func (r *Relay) Freeze() { r.change(func() { r.frozen = true }) }

// Mend ends a cut or a freeze. What a freeze held up is then delivered, unless
// its sender has reset the connection.
func (r *Relay) Mend() { r.change(func() { r.frozen, r.refusing = false, false }) }

// Links counts the connections that the relay holds: those in use, and those
// that the client gave up during a freeze.
func (r *Relay) Links() (live, abandoned int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for pair := range r.conns {
		if pair.abandoned {
			abandoned++
		}
	}
	return len(r.conns) - abandoned, abandoned
}

// Carried is the number of bytes delivered between two times, in both directions.
func (r *Relay) Carried(from, to time.Time) (total int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, each := range r.traffic {
		if each.at.After(from) && each.at.Before(to) {
			total += each.bytes
		}
	}
	return total
}

func (r *Relay) change(edit func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	edit()
	r.changed.Broadcast()
}

func (r *Relay) serve(near *net.TCPConn) {
	defer near.Close()
	conn, err := net.Dial("tcp", r.server.Address)
	if err != nil {
		return
	}
	defer conn.Close()
	pair := &relayed{near: near, far: conn.(*net.TCPConn)}
	r.change(func() {
		if r.refusing {
			pair.reset()
		} else {
			r.conns[pair] = true
		}
	})
	var both sync.WaitGroup
	both.Go(func() { r.carry(pair, pair.near, pair.far) })
	both.Go(func() { r.carry(pair, pair.far, pair.near) })
	both.Wait()
	r.change(func() { delete(r.conns, pair) })
}

// carry serves one direction. It reads on during a freeze, to see the sender leave.
func (r *Relay) carry(pair *relayed, from, to *net.TCPConn) {
	type chunk struct {
		due  time.Time
		data []byte
	}
	// SSH's own window fills before this does.
	queue := make(chan chunk, 4096)
	broken := false
	go func() {
		defer close(queue)
		for buffer := make([]byte, 256<<10); ; {
			n, err := from.Read(buffer)
			if err != nil {
				r.change(func() {
					broken = !errors.Is(err, io.EOF)
					pair.abandoned = pair.abandoned || from == pair.near
				})
				return
			}
			queue <- chunk{time.Now().Add(r.delay), bytes.Clone(buffer[:n])}
		}
	}()
	for more := true; more; {
		var next chunk
		next, more = <-queue
		time.Sleep(time.Until(next.due))
		r.mu.Lock()
		for r.frozen {
			r.changed.Wait()
		}
		lost := broken
		if !lost {
			r.traffic = append(r.traffic, transfer{time.Now(), len(next.data)})
		}
		r.mu.Unlock()
		switch {
		case lost:
			pair.reset()
		case more:
			// A receiver that has gone is noticed by the other direction.
			_, _ = to.Write(next.data)
		default:
			_ = to.CloseWrite()
		}
	}
}

func (l *relayed) reset() {
	for _, conn := range []*net.TCPConn{l.near, l.far} {
		_ = conn.SetLinger(0)
		_ = conn.Close()
	}
}
