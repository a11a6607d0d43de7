package load

import "sync"

// maxIdle bounds the goroutines that are kept after a burst.
const maxIdle = 256

// crew gives each request a goroutine to itself. It reuses them, the most
// recent first, because a handshake would grow a new one's stack several times.
type crew struct {
	limit int
	work  func(s *slot, scratch []byte)

	mu        sync.Mutex
	busy      int
	idle      []chan *slot
	dismissed bool
	members   sync.WaitGroup
}

// start begins work on s. It reports false if limit requests are in flight.
func (c *crew) start(s *slot) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busy == c.limit {
		return false
	}
	c.busy++
	if last := len(c.idle) - 1; last >= 0 {
		c.idle[last] <- s
		c.idle = c.idle[:last]
	} else {
		c.members.Go(func() { c.serve(s) })
	}
	return true
}

func (c *crew) serve(s *slot) {
	inbox, scratch := make(chan *slot, 1), make([]byte, maxHead)
	for ; s != nil; s = <-inbox {
		c.work(s, scratch)
		if !c.rest(inbox) {
			return
		}
	}
}

// rest reports whether a goroutine that has finished should wait on its inbox.
func (c *crew) rest(inbox chan *slot) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.busy--
	if c.dismissed || len(c.idle) == maxIdle {
		return false
	}
	c.idle = append(c.idle, inbox)
	return true
}

// dismiss waits for all work to end. Nothing may be started afterwards.
func (c *crew) dismiss() {
	c.mu.Lock()
	c.dismissed = true
	for _, inbox := range c.idle {
		close(inbox)
	}
	c.mu.Unlock()
	c.members.Wait()
}
