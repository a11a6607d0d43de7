//go:build race

package main

import (
	"debug/buildinfo"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// A race in an agent would otherwise go to a log that is removed with its job.
func TestAloneAStudyHasNoDataRace(t *testing.T) {
	env := newExclusiveEnv(t, `
  - {name: swap, arms: A, rates: 50, steps: [wait: 2s, {swap: {to: B, overlap: 300ms, hold: 300ms}}, reload], window: 300ms}
  - {name: cpu, arms: [Bc, B], rates: 50, interleave: {block: 100ms, gap: 50ms, rounds: 3}, client: {driver: lean}}
`)
	// The runner, which is this test binary, takes the agent that lies beside it.
	runner, err := exec.LookPath("pqlab")
	if err != nil {
		t.Fatal(err)
	}
	bin, reports := t.TempDir(), t.TempDir()
	for _, command := range [][]string{
		{"cp", runner, bin},
		{"go", "build", "-race", "-buildvcs=false", "-o", filepath.Join(bin, "pqlab-agent-linux-"+runtime.GOARCH), "./agent"},
	} {
		if out, err := exec.Command(command[0], command[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%v: %v\n%s", command, err, out)
		}
	}
	// A race may also end the study early.
	t.Cleanup(func() {
		found, _ := filepath.Glob(filepath.Join(reports, "*"))
		for _, path := range found {
			report, _ := os.ReadFile(path)
			t.Errorf("%s", report)
		}
	})
	options := "atexit_sleep_ms=0 log_path=" + filepath.Join(reports, "race")
	env.program, env.vars = filepath.Join(bin, programName), []string{"GORACE=" + options}

	r := env.study()
	env.awaitLoad(r, "*")
	watched := 0
	for pid := range env.labProcesses() {
		info, err := buildinfo.ReadFile(fmt.Sprintf("/proc/%d/exe", pid))
		if err == nil && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) && hasEnv(pid, "GORACE="+options) {
			watched++
		}
	}
	if watched < 2 {
		t.Errorf("%d agents report to the race detector, want both hosts'", watched)
	}
	// The detector slows the load, so the verdict is not this test's concern.
	if status := r.wait(); env.summary().run(t, "swap").Requests == 0 || env.summary().run(t, "cpu").Requests == 0 {
		t.Errorf("exit status %d without both runs:\n%s", status, r.stderr.String())
	}
}

func hasEnv(pid int, setting string) bool {
	environ, _ := os.ReadFile(fmt.Sprintf("/proc/%d/environ", pid))
	return slices.Contains(strings.Split(string(environ), "\x00"), setting)
}
