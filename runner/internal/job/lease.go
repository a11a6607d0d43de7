package job

import (
	"time"

	"github.com/pqlab/pqlab/runner/internal/job/owner"
)

// One runner at a time has a host's lease. It keeps CommandLease running there
// and sends it a heartbeat now and then. When that command ends, or the
// heartbeats stop, the host is free for another runner; until one comes, the
// first may renew its lease.

// TokenFlag, followed by a LeaseRequest's token, may come before a command. The
// command then does nothing unless that request was the last to be granted: it
// prints the lease's holder to standard error and exits with StatusReplaced.
const (
	TokenFlag      = "--as="
	StatusReplaced = 4
)

// LeaseRequest asks for a host. The agent stores the last one that it granted,
// where the agents of other versions read it, so Holder and Token keep their names.
type LeaseRequest struct {
	Holder owner.Holder
	// Token is new for each runner. It is no secret.
	Token string
	// Timeout is how long the lease outlasts the last heartbeat.
	Timeout time.Duration
	// Renew is set by a runner that had the lease before its connection broke.
	Renew bool
	// Dead is the token of a holder that the runner knows to be dead.
	Dead string
}

// LeaseReply names the last request to be granted: the one that it answers if
// that succeeded, and none if the host has no record.
type LeaseReply struct {
	Holder owner.Holder
	Token  string
	// Silent is the time since the holder's last heartbeat.
	Silent time.Duration
}
