package main

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/job"
)

// freezeWorker starts a long run with the given time-out, and stops the server's only worker under load.
func freezeWorker(t *testing.T, timeout string) (env *testEnv, r *running, thaw func()) {
	env = newTestEnv(t, "  - {name: long, arms: Rsa, rates: 20, client: {timeout: "+timeout+"}, duration: 5m}\n")
	r = env.study()
	env.awaitLoad(r, "long-Rsa-20-1")
	for pid, args := range env.labProcesses() {
		if strings.Contains(args, "worker process") {
			must(t, syscall.Kill(pid, syscall.SIGSTOP))
			return env, r, func() { _ = syscall.Kill(pid, syscall.SIGCONT) }
		}
	}
	t.Fatal("found no worker")
	return nil, nil, nil
}

// journalled is the load host's last report.
func (env *testEnv) journalled() (last job.Progress) {
	journals, _ := filepath.Glob(filepath.Join(env.labDir(), "load", "jobs", "*", "journal.jsonl"))
	for _, path := range journals {
		text, _ := os.ReadFile(path)
		for line := range bytes.Lines(text) {
			if update := new(job.Update); json.Unmarshal(line, update) == nil && update.Progress != nil {
				last = *update.Progress
			}
		}
	}
	return last
}

// awaitDiscard returns the first attempt, once a runner has discarded it.
func (env *testEnv) awaitDiscard() results.Discarded {
	eventually(env.t, "an attempt is discarded", func() bool { return len(env.studyRecord().Discarded) > 0 })
	return env.studyRecord().Discarded[0]
}

func TestCtrlCKeepsTheErrorsSinceTheLastReport(t *testing.T) {
	env, r, thaw := freezeWorker(t, "200ms")
	eventually(t, "errors are reported", func() bool { return env.journalled().Errors > 0 })
	// Stopped, the runner reads no more reports, and Ctrl-C is the first that it hears of.
	must(t, r.Process.Signal(syscall.SIGSTOP))
	before := env.journalled().Errors
	eventually(t, "more are reported", func() bool { return env.journalled().Errors > before })
	time.Sleep(300 * time.Millisecond)
	reported := env.journalled().Errors
	must(t, r.Process.Signal(os.Interrupt))
	must(t, r.Process.Signal(syscall.SIGCONT))
	d := env.awaitDiscard()
	thaw()
	r.expect(130, "discarded attempts at run long-Rsa-20-1 had")
	if d.Errors < reported || d.Requests <= d.Errors || !*d.Complete {
		t.Errorf("got %+v, want whole counts with %d errors or more", d, reported)
	}
}

func TestCtrlCKeepsTheWaitOfRequestsThatItBreaksOff(t *testing.T) {
	env, r, thaw := freezeWorker(t, "1m")
	time.Sleep(1500 * time.Millisecond)
	must(t, r.Process.Signal(os.Interrupt))
	d := env.awaitDiscard()
	thaw()
	r.expect(130)
	if d.Errors != 0 || d.Slowest < time.Second || !*d.Complete {
		t.Errorf("got %+v, want whole counts, a long wait and no error", d)
	}
}

func TestErrorsOutliveTheRunnerAndTheLab(t *testing.T) {
	env, r, thaw := freezeWorker(t, "200ms")
	eventually(t, "the runner has kept errors", func() bool {
		_, err := os.Stat(filepath.Join(env.dir, "out", ".errors.json"))
		return err == nil
	})
	thaw()
	must(t, r.Process.Kill())
	r.wait()
	env.start("clean", "--lab", "local").expect(0)
	r = env.study()
	d := env.awaitDiscard()
	must(t, r.Process.Signal(os.Interrupt))
	r.expect(130, "had at least")
	if d.Errors == 0 || *d.Complete {
		t.Errorf("got %+v, want errors, in counts that are marked as incomplete", d)
	}
}
