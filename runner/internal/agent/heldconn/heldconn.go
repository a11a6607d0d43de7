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

// maxConnecting is how many connections are on their way to their stage at a time.
const maxConnecting = 8

// bodyInterval lies between the bytes of a body. nginx gives up on one after five seconds of silence.
const bodyInterval = 2 * time.Second

// Ending says how and when a connection ended.
type Ending struct {
	At time.Time
	// How is results.EndClosed or another of the End values.
	How string
}

// Batch is connections that are being held. It is safe for concurrent use.
type Batch struct {
	watchers sync.WaitGroup

	mu      sync.Mutex
	open    map[*net.TCPConn]bool
	groups  []string
	endings []Ending
	timer   *time.Timer
}

// Open takes n connections to the stage. After an error none is left open.
func (c *Client) Open(ctx context.Context, n int, stage string) (*Batch, error) {
	batch := &Batch{open: map[*net.TCPConn]bool{}}
	work, ctx := errgroup.WithContext(ctx)
	work.SetLimit(maxConnecting)
	for range n {
		work.Go(func() error {
			conn, session, err := c.connect(ctx, stage)
			if err == nil {
				batch.add(conn, session, stage == scenarios.StageBody)
			}
			return err
		})
	}
	if err := work.Wait(); err != nil {
		batch.End(results.EndReleased)
		return nil, err
	}
	return batch, nil
}

func (b *Batch) add(conn *net.TCPConn, session *lean.Conn, uploads bool) {
	group := scenarios.GroupName(session.Group())
	if !uploads {
		session.Release()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.open[conn] = true
	if !slices.Contains(b.groups, group) {
		b.groups = append(b.groups, group)
	}
	b.watchers.Go(func() {
		// Tickets and alerts are passed over: only TCP says that the server has let go.
		var discard [512]byte
		var err error
		for err == nil {
			if uploads {
				_ = conn.SetReadDeadline(time.Now().Add(bodyInterval)) // If it is closed, the read says so.
			}
			if _, err = conn.Read(discard[:]); errors.Is(err, os.ErrDeadlineExceeded) {
				_, err = session.Write([]byte{'.'})
			}
		}
		how := results.EndClosed
		if errors.Is(err, syscall.ECONNRESET) {
			how = results.EndReset
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		b.drop(conn, how)
	})
}

func (b *Batch) drop(conn *net.TCPConn, how string) {
	if b.open[conn] {
		delete(b.open, conn)
		b.endings = append(b.endings, Ending{time.Now(), how})
		_ = conn.Close()
	}
}

// Count is the number of connections that have not ended.
func (b *Batch) Count() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.open)
}

// Groups lists the groups that were negotiated.
func (b *Batch) Groups() []string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Sorted(slices.Values(b.groups))
}

// ReleaseAfter ends the connections that are still open after hold.
func (b *Batch) ReleaseAfter(hold time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.timer = time.AfterFunc(hold, func() { b.End(results.EndReleased) })
}

// End ends the connections that are still open, in the way named, and returns the
// endings of all, the earliest first.
func (b *Batch) End(how string) []Ending {
	b.mu.Lock()
	if b.timer != nil {
		b.timer.Stop()
	}
	for conn := range b.open {
		b.drop(conn, how)
	}
	endings := slices.Clone(b.endings)
	b.mu.Unlock()
	b.watchers.Wait()
	return endings
}
