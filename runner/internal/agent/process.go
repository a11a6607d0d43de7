package agent

import (
	"errors"
	"os"
	"syscall"
	"time"

	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
)

const (
	// stopTime is how long a job has to stop its servers before it is killed.
	stopTime = 30 * time.Second
	pollTime = 25 * time.Millisecond
)

// process names one of the agent's.
type process struct {
	PID   int
	Start uint64
	Boot  string
}

func (p process) running() bool {
	start, err := sample.StartTime(p.PID)
	return err == nil && start == p.Start && p.Boot == sample.BootID()
}

// stop signals the process and gives it stopTime to exit.
func (p process) stop(signal syscall.Signal) error {
	if !p.running() {
		return nil
	}
	if err := server.Signal(p.PID, p.Start, signal); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	for deadline := time.Now().Add(stopTime); p.running() && time.Now().Before(deadline); {
		time.Sleep(pollTime)
	}
	return nil
}
