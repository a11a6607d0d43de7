package server

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/pqlab/pqlab/runner/internal/agent/sample"
)

// sleeper starts a process that leads a session, and returns what a tracker would save of it.
func sleeper(t *testing.T) savedSession {
	t.Helper()
	cmd := exec.Command("sleep", "60")
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	})
	start, err := sample.StartTime(cmd.Process.Pid)
	if err != nil {
		t.Fatal(err)
	}
	return savedSession{Boot: sample.BootID(), Session: cmd.Process.Pid, Processes: []identity{{cmd.Process.Pid, start}}}
}

func TestKillLeftoversKillsOnlyWhatItCanIdentify(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name   string
		change func(*savedSession)
		killed bool
	}{
		{"the same process", func(*savedSession) {}, true},
		{"a pid that has been reused", func(r *savedSession) { r.Processes[0].Start-- }, false},
		{"a file from before a reboot", func(r *savedSession) { r.Boot = "another" }, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir, saved := t.TempDir(), sleeper(t)
			c.change(&saved)
			if err := saved.save(dir); err != nil {
				t.Fatal(err)
			}
			for range 2 {
				if err := KillLeftovers(dir); err != nil {
					t.Fatal(err)
				}
			}
			if _, err := sample.StartTime(saved.Session); (err != nil) != c.killed {
				t.Errorf("after KillLeftovers the process gives %v; want killed = %v", err, c.killed)
			}
		})
	}
}

func TestKillLeftoversReportsADamagedSessionFile(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, sessionFile), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := KillLeftovers(dir); err == nil || !strings.Contains(err.Error(), "nothing was stopped") {
		t.Errorf("got %v", err)
	}
}

func TestASessionFileThatACrashEmptiedBlocksNothing(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, sessionFile), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := KillLeftovers(dir); err != nil {
		t.Error(err)
	}
}

func TestOnlyATrackedProcessIsSignalled(t *testing.T) {
	t.Parallel()
	other := sleeper(t).Session
	tracker, err := newTracker(Spec{Dir: t.TempDir()}, func(sample.Process) Role { return Master })
	if err != nil {
		t.Fatal(err)
	}
	if _, err := tracker.Signal(other, syscall.SIGKILL); err == nil {
		t.Error("the signal was sent")
	}
}
