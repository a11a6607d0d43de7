package job

import (
	"time"

	"github.com/pqlab/pqlab/runner/internal/job/owner"
)

// One runner at a time holds a host. It keeps CommandHold running there and
// sends it a byte now and then. When that command ends, or the bytes stop, the
// host is free for another; until one comes, the first may take it up again.

// TokenFlag, followed by a Claim's token, may come before a command. The
// command then does nothing unless that claim was the last to be granted: it
// prints the holder to standard error and exits with StatusReplaced.
const (
	TokenFlag      = "--as="
	StatusReplaced = 4
)

// Claim asks for a host.
type Claim struct {
	Holder owner.Holder
	// Token is new for each runner. It is no secret.
	Token string
	// Patience is the silence after which the holder counts as dead.
	Patience time.Duration
	// Again is set by a runner that held the host before its link broke.
	Again bool
	// Dead is the token of a holder that the runner knows to be dead.
	Dead string
}

// Grant answers a Claim. It names the last claim to be granted, which is that
// very one if it succeeded, and none if the host has no record.
type Grant struct {
	Holder owner.Holder
	Token  string
	// Silent is the time since the holder was last heard.
	Silent time.Duration
}
