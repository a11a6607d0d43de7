package local

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/pqlab/pqlab/runner/internal/job/owner"
)

// acquire takes the lab in dir, or says who has it.
func (l *Lab) acquire(dir string) error {
	l.lockPath = filepath.Join(dir, "lock")
	lock := flock.New(l.lockPath)
	free, err := lock.TryLock()
	if err != nil {
		return fmt.Errorf("lock %s: %w", dir, err)
	}
	if !free {
		inUse := &InUseError{Dir: dir}
		if text, err := os.ReadFile(l.lockPath); err == nil {
			_ = json.Unmarshal(text, &inUse.Holder)
		}
		return inUse
	}
	l.closers = append(l.closers, lock)
	return l.SetHolder(owner.Self(""))
}
