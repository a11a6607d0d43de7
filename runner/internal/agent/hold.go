package agent

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/runner/internal/job"
)

// leaseFile is in the host's folder. Its time of change is when the holder was last heard.
const leaseFile = "lease.json"

// lease is the last claim that was granted, and the process that listens to its runner.
type lease struct {
	job.Claim
	Listener process
}

// guard keeps the host from changing hands until the result is closed. On a
// file system without locks it does nothing.
func guard(dir string, lock func(*flock.Flock) error) io.Closer {
	f := flock.New(dir, flock.SetFlag(os.O_RDONLY))
	_ = lock(f)
	return f
}

// lastLease returns the zero lease if there is none, or a power cut damaged it.
func lastLease(dir string) (l lease) {
	if readJSON(filepath.Join(dir, leaseFile), &l) != nil {
		return lease{}
	}
	return l
}

// hold answers a claim and, if it is granted, stays for as long as the runner is heard.
func hold(dir string, stdin io.Reader, stdout io.Writer) error {
	var claim job.Claim
	if err := json.NewDecoder(stdin).Decode(&claim); err != nil {
		return err
	}
	grant, err := decide(dir, claim)
	if err != nil {
		return fmt.Errorf("cannot lock %s: %w", dir, err)
	}
	if err := json.NewEncoder(stdout).Encode(grant); err != nil || grant.Token != claim.Token {
		return err
	}
	over := make(chan struct{}, 2)
	silence := time.AfterFunc(claim.Patience, func() { over <- struct{}{} })
	go func() {
		for beats := make([]byte, 512); ; {
			if _, err := stdin.Read(beats); err != nil || !silence.Stop() {
				over <- struct{}{}
				return
			}
			silence.Reset(claim.Patience)
			// The time only informs a rival, and setting it needs no room on the disk.
			_ = os.Chtimes(filepath.Join(dir, leaseFile), time.Time{}, time.Now())
		}
	}()
	<-over
	return nil
}

// decide grants a claim unless the host is, or has meanwhile been, another's.
func decide(dir string, claim job.Claim) (job.Grant, error) {
	defer guard(dir, (*flock.Flock).Lock).Close()
	path := filepath.Join(dir, leaseFile)
	last := lastLease(dir)
	if last.Token != claim.Token && (claim.Again || last.Listener.running() && last.Token != claim.Dead) {
		grant := job.Grant{Holder: last.Holder, Token: last.Token}
		if info, err := os.Stat(path); err == nil {
			grant.Silent = time.Since(info.ModTime())
		}
		return grant, nil
	}
	if err := last.Listener.stop(syscall.SIGKILL); err != nil {
		return job.Grant{}, err
	}
	self, err := sample.Find(os.Getpid())
	if err != nil {
		return job.Grant{}, err
	}
	return job.Grant{Holder: claim.Holder, Token: claim.Token}, writeJSON(path, lease{claim, process{self.PID, self.Start, sample.BootID()}})
}
