package server

import (
	"context"
	"fmt"
	"time"

	"github.com/pqlab/pqlab/runner/internal/sleep"
)

const (
	// WaitLimit bounds the wait for anything that a server does in milliseconds
	// on a quiet machine.
	WaitLimit = 15 * time.Second
	// stopTimeout is how long workers get to finish their requests when a server is stopped.
	stopTimeout = 5 * time.Second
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

// AwaitExit waits until none of the processes runs.
func (t *Tracker) AwaitExit(ctx context.Context, what string, processes Processes) error {
	return Await(ctx, WaitLimit, what+" to exit", func() (bool, error) {
		return len(processes.Without(t.Running())) == len(processes), nil
	})
}

// Watch keeps looking, in the background, until none of the processes runs. Looking
// is what records an exit, and samples are too far apart to time it.
func (t *Tracker) Watch(processes Processes) {
	go func() {
		for len(processes.Without(t.Running())) < len(processes) {
			time.Sleep(watchPoll)
		}
	}()
}
