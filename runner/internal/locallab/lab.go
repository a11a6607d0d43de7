// Package locallab makes a lab out of this machine. Each of its two hosts is a
// folder, a set of CPUs and an embedded SSH and SFTP server on loopback, so
// that the runner reaches it exactly as it reaches a host in the cloud. The
// keys are made at each start and exist only in memory.
package locallab

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/pqlab/pqlab/infra/lab"
)

// Lab is a running local lab.
type Lab struct {
	lab.Lab
	// Warnings say why this machine's measurements may be off, and the cure.
	Warnings []string

	mu sync.Mutex
	// held is released in reverse order.
	held []io.Closer
}

// Close ends the servers and the commands that they are running, and frees the
// lab for another runner. Processes that detached themselves with setsid live
// on, as they do under sshd. Close may be called again.
func (l *Lab) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var err error
	for _, c := range slices.Backward(l.held) {
		err = errors.Join(err, c.Close())
	}
	l.held = nil
	return err
}

// InUseError reports that another runner holds the lab.
type InUseError struct {
	Dir string
	// PID and Since are zero if the holder has not yet said who it is.
	PID   int
	Since time.Time
}

func (e *InUseError) Error() string {
	holder := "another pqlab"
	if e.PID != 0 {
		holder += fmt.Sprintf(" (pid %d, since %s)", e.PID, e.Since.Local().Format("2006-01-02 15:04:05 MST"))
	}
	return fmt.Sprintf("%s is in use by %s; two studies would disturb each other, so wait for it or stop it", e.Dir, holder)
}
