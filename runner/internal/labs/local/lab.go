// Package local makes a lab out of this machine. Each of its two hosts is a
// folder, a set of CPUs and an embedded SSH and SFTP server on loopback, so
// that the runner reaches it exactly as it reaches a host in the cloud. The
// keys are made at each start and exist only in memory.
package local

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/pqlab/pqlab/infra/lab"
	"github.com/pqlab/pqlab/runner/internal/job/owner"
)

// Lab is a running local lab.
type Lab struct {
	lab.Lab
	// Warnings say why this machine's measurements may be off, and the cure.
	Warnings []string

	// The text at lockPath is only for messages: the lock itself is the kernel's, and ends
	// with its process.
	lockPath string

	mu sync.Mutex
	// closers are closed in reverse order.
	closers []io.Closer
}

// Close ends the servers and the commands that they are running, and frees the
// lab for another runner. Processes that detached themselves with setsid live
// on, as they do under sshd. Close may be called again.
func (l *Lab) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var err error
	for _, c := range slices.Backward(l.closers) {
		err = errors.Join(err, c.Close())
	}
	l.closers = nil
	return err
}

// InUseError reports that another runner has locked the lab.
type InUseError struct {
	Dir string
	// Holder is zero if it has not yet said who it is.
	owner.Holder
}

func (e *InUseError) Error() string {
	return fmt.Sprintf("%s is in use by %v; two studies would disturb each other, so wait for it or stop it", e.Dir, e.Holder)
}

// SetHolder records who has the lock, for a runner that finds the lab in use. Start
// records the process, but does not know its results folder.
func (l *Lab) SetHolder(who owner.Holder) error {
	text, err := json.Marshal(who)
	if err != nil {
		return err
	}
	return os.WriteFile(l.lockPath, text, 0o600)
}
