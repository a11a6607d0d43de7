package locallab

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// holder is the text of the lock file. It only informs: the lock itself is the
// kernel's, and ends with its process.
type holder struct {
	PID   int       `json:"pid"`
	Since time.Time `json:"since"`
}

// acquire takes the lab in dir, or says who has it.
func acquire(dir string) (io.Closer, error) {
	lock := flock.New(filepath.Join(dir, "lock"))
	free, err := lock.TryLock()
	if err != nil {
		return nil, fmt.Errorf("lock %s: %w", dir, err)
	}
	if !free {
		var h holder
		if text, err := os.ReadFile(lock.Path()); err == nil {
			_ = json.Unmarshal(text, &h)
		}
		return nil, &InUseError{Dir: dir, PID: h.PID, Since: h.Since}
	}
	text, err := json.Marshal(holder{PID: os.Getpid(), Since: time.Now()})
	if err == nil {
		err = os.WriteFile(lock.Path(), text, 0o600)
	}
	if err != nil {
		_ = lock.Close()
		return nil, err
	}
	return lock, nil
}
