package main

import (
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/pqlab/pqlab/results"
)

const twoRuns = `
  - {name: first, arms: A, rates: 50, steps: [{wait: 1s}]}
  - {name: second, arms: B, rates: 50, steps: [{wait: 4s}]}
`

func (env *testEnv) started(run string) time.Time {
	env.t.Helper()
	record, err := results.ReadRun(filepath.Join(env.dir, "out"), run)
	if err != nil {
		env.t.Fatal(err)
	}
	return record.Start
}

func TestAnInterruptedStudyIsContinued(t *testing.T) {
	env := newTestEnv(t, twoRuns)
	r := env.study()
	env.awaitLoad(r, "second-B-50-1")
	env.study().expect(3, "in use by another pqlab", fmt.Sprintf("pid %d,", r.Process.Pid), filepath.Join(env.dir, "out"))
	if err := r.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	r.expect(130, "the same command continues the study in out", "the local lab costs nothing", "verdict: inconclusive")
	env.checkNothingLeft()
	first := env.started("first-A-50-1")

	env.study("--rate-scale", "2").expect(2, "unfinished study with --rate-scale 1")
	env.study().expect(0, "1 of 2 runs are done", "1 retry")
	if !env.started("first-A-50-1").Equal(first) {
		t.Error("a whole run was made again")
	}
}

func TestHostsFinishTheirRunWhenTheRunnerIsKilled(t *testing.T) {
	env := newTestEnv(t, twoRuns)
	r := env.study()
	env.awaitLoad(r, "second-B-50-1")
	if err := r.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	r.wait()
	killed := time.Now()
	eventually(t, "the hosts have stopped", func() bool { return len(env.labProcesses()) == 0 })
	env.study().expect(0)
	if env.started("second-B-50-1").After(killed) {
		t.Error("the run was made again instead of being collected")
	}
}

func TestAStudyUnderNohupOutlivesItsTerminal(t *testing.T) {
	env := newTestEnv(t, twoRuns)
	// A child inherits an ignored signal, which is all that nohup arranges.
	signal.Ignore(syscall.SIGHUP)
	defer signal.Reset(syscall.SIGHUP)
	r := env.study("--only", "second")
	env.awaitLoad(r, "second-B-50-1")
	if err := r.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}
	r.expect(0)
}

func TestCleanStopsWhatAKilledRunnerLeft(t *testing.T) {
	env := newTestEnv(t, "  - {name: long, arms: B, rates: 50, steps: [{wait: 3m}]}\n")
	r := env.study()
	env.awaitLoad(r, "long-B-50-1")
	if err := r.Process.Kill(); err != nil {
		t.Fatal(err)
	}
	r.wait()
	env.study("--out", "other").expect(3, "of another study is running", "pqlab clean")
	env.start("clean", "--lab", "local").expect(0, "jobs removed: 2")
}
