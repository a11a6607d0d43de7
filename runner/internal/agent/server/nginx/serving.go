package nginx

import (
	"context"
	"syscall"
	"time"

	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
)

// unreadSocketTimeout bounds a handshake while some sockets are known to have no
// worker, so that a few unlucky ones do not use up server.WaitLimit.
const unreadSocketTimeout = 500 * time.Millisecond

// awaitServing waits until m serves with workers other than those in before.
func (n *nginx) awaitServing(ctx context.Context, m master, before server.Processes) error {
	timeout := server.CheckTimeout
	// With reuseport, a kept master holds a socket for each worker that it had.
	if kept := n.Spec.Arms[n.Kept.Config].Arm; kept.Reuseport && n.Site.Workers(kept) > n.Site.Workers(n.Spec.Arms[m.Config].Arm) {
		timeout = unreadSocketTimeout
	}
	return n.AwaitServing(ctx, m, before, timeout)
}

// idle says that a master has dealt with every signal that it has taken: it
// blocks them except while it waits for the next.
func idle(pid int) bool {
	p, err := sample.Find(pid)
	if err != nil {
		return false
	}
	blocked, err := p.StatusMask("SigBlk")
	return err == nil && blocked&(1<<(syscall.SIGHUP-1)) == 0
}
