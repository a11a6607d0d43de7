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

// sleeper starts a process that leads a session, and returns a roster of it.
func sleeper(t *testing.T) roster {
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
	return roster{Boot: sample.BootID(), Session: cmd.Process.Pid, Processes: []identity{{cmd.Process.Pid, start}}}
}

func TestReapKillsOnlyWhatItCanIdentify(t *testing.T) {
	for _, c := range []struct {
		name   string
		change func(*roster)
		killed bool
	}{
		{"the same process", func(*roster) {}, true},
		{"a pid that has been reused", func(r *roster) { r.Processes[0].Start-- }, false},
		{"a roster from before a reboot", func(r *roster) { r.Boot = "another" }, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir, saved := t.TempDir(), sleeper(t)
			c.change(&saved)
			if err := saved.save(dir); err != nil {
				t.Fatal(err)
			}
			for range 2 {
				if err := Reap(dir); err != nil {
					t.Fatal(err)
				}
			}
			if _, err := sample.StartTime(saved.Session); (err != nil) != c.killed {
				t.Errorf("after Reap the process gives %v; want killed = %v", err, c.killed)
			}
		})
	}
}

func TestReapReportsADamagedRoster(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, rosterFile), []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Reap(dir); err == nil || !strings.Contains(err.Error(), "nothing was stopped") {
		t.Errorf("got %v", err)
	}
}

func TestARosterThatACrashEmptiedBlocksNothing(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, rosterFile), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if err := Reap(dir); err != nil {
		t.Error(err)
	}
}

func TestFamilySignalsNoStranger(t *testing.T) {
	stranger := sleeper(t).Session
	family, err := NewFamily(Spec{Dir: t.TempDir()}, func(sample.Process) Role { return Master })
	if err != nil {
		t.Fatal(err)
	}
	if _, err := family.Signal(stranger, syscall.SIGKILL); err == nil {
		t.Error("the signal was sent")
	}
}
