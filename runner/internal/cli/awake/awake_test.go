package awake

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// The test binary stands in for the system's program, which needs a desktop
// session, and for a runner that is killed.
func TestMain(m *testing.M) {
	marker := os.Getenv("AWAKE_MARKER")
	switch filepath.Base(os.Args[0]) {
	case "systemd-inhibit", "caffeinate":
		cmd := exec.Command(os.Args[len(os.Args)-1])
		cmd.Stdin = os.Stdin
		_, _, _ = os.WriteFile(marker, nil, 0o600), cmd.Run(), os.Remove(marker)
	case "runner":
		defer Keep()()
		time.Sleep(time.Hour)
	default:
		m.Run()
	}
}

func TestSleepIsHeldOffUntilTheRunnerIsKilled(t *testing.T) {
	dir := t.TempDir()
	self, err := os.Executable()
	for _, name := range []string{"systemd-inhibit", "caffeinate", "runner"} {
		if err == nil {
			err = os.Symlink(self, filepath.Join(dir, name))
		}
	}
	if err != nil {
		t.Fatal(err)
	}
	marker := filepath.Join(dir, "awake")
	t.Setenv("AWAKE_MARKER", marker)
	t.Setenv("PATH", dir+string(filepath.ListSeparator)+os.Getenv("PATH"))
	await := func(held bool) {
		for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
			if _, err := os.Stat(marker); (err == nil) == held {
				return
			}
		}
		t.Errorf("sleep is held off: %v, want %v", !held, held)
	}
	runner := exec.Command("runner")
	if err := runner.Start(); err != nil {
		t.Fatal(err)
	}
	await(true)
	_, _ = runner.Process.Kill(), runner.Wait()
	await(false)
}
