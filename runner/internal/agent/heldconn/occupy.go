// Package heldconn holds connections to a server open at a chosen stage, as slow
// or stalled clients do, and notes how each one ends.
package heldconn

import (
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/tls/lean"
	"github.com/pqlab/pqlab/scenarios"
)

// atOnce is how many connections are on their way to their stage at a time.
const atOnce = 8

// trickle lies between the bytes of a body. nginx gives up on one after five seconds of silence.
const trickle = 2 * time.Second

// Ending says how and when a connection ended.
type Ending struct {
	At time.Time
	// How is results.EndClosed or one of its kin.
	How string
}

// Crowd is connections that are being held. It is safe for concurrent use.
type Crowd struct {
	watchers sync.WaitGroup

	mu      sync.Mutex
	open    map[*net.TCPConn]bool
	groups  []string
	endings []Ending
	timer   *time.Timer
}

// Gather takes n connections to the stage. After an error none is left open.
func (c *Client) Gather(ctx context.Context, n int, stage string) (*Crowd, error) {
	crowd := &Crowd{open: map[*net.TCPConn]bool{}}
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(atOnce)
	for range n {
		work.Go(func() error {
			conn, session, err := c.connect(ctx, stage)
			if err == nil {
				crowd.add(conn, session, stage == scenarios.StageBody)
			}
			return err
		})
	}
	if err := work.Wait(); err != nil {
		crowd.End(results.EndReleased)
		return nil, err
	}
	return crowd, nil
}

func (c *Crowd) add(conn *net.TCPConn, session *lean.Conn, uploads bool) {
	group := scenarios.GroupName(session.Group())
	if !uploads {
		session.Release()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open[conn] = true
	if !slices.Contains(c.groups, group) {
		c.groups = append(c.groups, group)
	}
	c.watchers.Go(func() {
		// Tickets and alerts are passed over: only TCP says that the server has let go.
		var scrap [512]byte
		var err error
		for err == nil {
			if uploads {
				_ = conn.SetReadDeadline(time.Now().Add(trickle)) // If it is closed, the read says so.
			}
			if _, err = conn.Read(scrap[:]); errors.Is(err, os.ErrDeadlineExceeded) {
				_, err = session.Write([]byte{'.'})
			}
		}
		how := results.EndClosed
		if errors.Is(err, syscall.ECONNRESET) {
			how = results.EndReset
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.drop(conn, how)
	})
}

func (c *Crowd) drop(conn *net.TCPConn, how string) {
	if c.open[conn] {
		delete(c.open, conn)
		c.endings = append(c.endings, Ending{time.Now(), how})
		_ = conn.Close()
	}
}

// Open counts the connections that have not ended.
func (c *Crowd) Open() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.open)
}

// Groups lists the groups that were negotiated.
func (c *Crowd) Groups() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(slices.Values(c.groups))
}

// ReleaseAfter ends the connections that are still open after hold.
func (c *Crowd) ReleaseAfter(hold time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.timer = time.AfterFunc(hold, func() { c.End(results.EndReleased) })
}

// End ends the connections that are still open, in the way named, and returns the
// endings of all, the earliest first.
func (c *Crowd) End(how string) []Ending {
	c.mu.Lock()
	if c.timer != nil {
		c.timer.Stop()
	}
	for conn := range c.open {
		c.drop(conn, how)
	}
	endings := slices.Clone(c.endings)
	c.mu.Unlock()
	c.watchers.Wait()
	return endings
}
