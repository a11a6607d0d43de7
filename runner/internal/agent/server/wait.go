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
	// pollInterval is how often a wait reads the process table.
	pollInterval = 5 * time.Millisecond
	// watchInterval is the same for Watch, whose processes may take long to exit.
	watchInterval = 20 * time.Millisecond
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
		if err := sleep.For(ctx, pollInterval); err != nil {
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

// Watch polls, in the background, until none of the processes runs. Polling
// is what records an exit, and samples are too far apart to time it.
func (t *Tracker) Watch(processes Processes) {
	go func() {
		for len(processes.Without(t.Running())) < len(processes) {
			time.Sleep(watchInterval)
		}
	}()
}
