package server

import (
	"context"
	"fmt"
	"time"

	"github.com/pqlab/pqlab/runner/internal/sleep"
)

const (
	// Patience bounds the wait for anything that a server does in milliseconds
	// on a quiet machine.
	Patience = 15 * time.Second
	// grace is how long workers get to finish their requests when a server is stopped.
	grace = 5 * time.Second
	// watchPoll lies between looks at a process that is leaving in its own time.
	watchPoll = 20 * time.Millisecond
)

// Await polls until done says so or fails, for at most limit.
func Await(ctx context.Context, limit time.Duration, what string, done func() (bool, error)) error {
	for deadline := time.Now().Add(limit); ; {
		late := time.Now().After(deadline)
		if ok, err := done(); ok || err != nil {
			return err
		}
		if late {
			return fmt.Errorf("waited %v for %s", limit, what)
		}
		if err := sleep.For(ctx, Poll); err != nil {
			return err
		}
	}
}

// AwaitExit waits until none of the members runs.
func (f *Family) AwaitExit(ctx context.Context, what string, members Members) error {
	return Await(ctx, Patience, what+" to exit", func() (bool, error) {
		return len(members.Without(f.Living())) == len(members), nil
	})
}

// Watch keeps looking, in the background, until none of the members runs. Looking
// is what records an exit, and samples are too far apart to time it.
func (f *Family) Watch(members Members) {
	go func() {
		for len(members.Without(f.Living())) < len(members) {
			time.Sleep(watchPoll)
		}
	}()
}
