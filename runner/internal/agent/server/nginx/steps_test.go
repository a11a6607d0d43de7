package nginx

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/scenarios"
)

const (
	ok      = scenarios.OK
	refused = scenarios.Refused
	failed  = scenarios.Failed

	wholeSwap = "USR2 WINCH QUIT"
)

func keepingOld(step scenarios.Step) scenarios.Step {
	step.KeepOld = true
	return step
}

func rollBack() scenarios.Step { return scenarios.Step{Kind: scenarios.Rollback, Overlap: overlap} }

func TestSwapNaiveRollbackAndLateRollback(t *testing.T) {
	arms := studyArms(t)
	for _, reuseport := range []bool{true, false} {
		t.Run(fmt.Sprint("reuseport=", reuseport), func(t *testing.T) {
			for name, arm := range arms {
				arm.Reuseport = reuseport
				arms[name] = arm
			}
			r := startRig(t, newSpec(t, arms, "A"))
			finish := r.offerLoad()
			r.do(swapTo("B", "B"), onB(ok, wholeSwap))
			r.assertProcesses(1, 2)
			master := r.active.PID
			r.do(swapTo("A", "B"), onB(refused, "USR2", "[emerg]", hybrid, "build ossl35 still serves").cannotStart())
			if !r.Family.Living().Has(master) {
				t.Error("the master did not outlive a refused swap")
			}
			finish().assertClean(t, classical, hybrid)
			r.do(swapTo("A", "A"), onA(ok, wholeSwap))
			r.assertProcesses(1, 2)
			dst := r.audit(finish())

			entries, err := os.ReadDir(dst)
			must(t, err)
			var names []string
			for _, entry := range entries {
				names = append(names, entry.Name())
				text, err := os.ReadFile(filepath.Join(dst, entry.Name()))
				if err != nil || strings.Contains(string(text), "PRIVATE KEY") {
					t.Errorf("%s holds a key, or cannot be read: %v", entry.Name(), err)
				}
			}
			if !slices.Equal(names, []string{"access.log.gz", "error.log", "nginx-A.conf", "nginx-B.conf", "openssl.cnf"}) {
				t.Errorf("collected %v", names)
			}
		})
	}
}

func TestEveryWayBackLosesNoRequest(t *testing.T) {
	r := startRig(t, newSpec(t, studyArms(t), "A"))
	finish, first := r.offerLoad(), r.active.PID
	r.do(keepingOld(swapTo("B", "B")), onB(ok, "USR2 WINCH"))
	r.assertProcesses(2, 2)
	r.do(swapTo("Bc", "Bc"), onB(refused, "USR2", "signal is ignored"))
	r.do(rollBack(), onA(ok, "HUP QUIT"))
	r.assertProcesses(1, 2)
	if r.active.PID != first {
		t.Errorf("master %d serves after the fast rollback, want %d", r.active.PID, first)
	}
	// These need the old binary and config to be back on disk.
	r.do(scenarios.Step{Kind: scenarios.Reload}, onA(ok, "HUP"))
	r.do(rollBack(), onA(failed, "", "keep_old"))

	r.do(swapTo("B", "A"), want{outcome: ok, signals: wholeSwap, build: "ossl35", config: "A", group: classical})
	r.do(reloadWith("B"), onB(ok, "HUP"))
	r.do(swapTo("A", "A"), onA(ok, wholeSwap))
	seen := finish()
	seen.assertClean(t, classical, classical)
	if !slices.Contains(seen.groups, hybrid) {
		t.Error("no request was post-quantum")
	}
	r.audit(seen)
}

func TestCPUTimeOutlivesWorkersAndMasters(t *testing.T) {
	r := startRig(t, newSpec(t, studyArms(t), "B"))
	finish := r.offerLoad()
	if u := r.Usage(true); u.WorkerPSS <= 0 || u.WorkerRSS <= u.WorkerPSS || u.MasterRSS <= u.MasterPSS {
		t.Errorf("usage at the start: %+v", u)
	}
	waitedFor := func() time.Duration {
		var usage syscall.Rusage
		must(t, syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage))
		return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
	}
	// Each generation of workers uses more than rounding to ticks can lose.
	const each, rounding = 80 * time.Millisecond, 20 * time.Millisecond
	earlier, least := waitedFor(), -rounding
	for _, step := range []scenarios.Step{reloadWith("B"), reloadWith("B"), swapTo("B", "B"), reloadWith("B")} {
		r.eventually("the workers to use some CPU time", func() bool {
			var used time.Duration
			for _, worker := range r.WorkersOf(r.active.PID) {
				p, err := sample.Find(worker.PID)
				must(t, err)
				own, _ := p.CPU()
				used += own
			}
			return used > each
		})
		r.do(step, onB(ok, map[scenarios.StepKind]string{scenarios.Reload: "HUP", scenarios.Swap: wholeSwap}[step.Kind]))
		r.assertProcesses(1, 2)
		least += each
	}
	running := r.Usage(false)
	seen := finish()
	seen.assertClean(t, hybrid, hybrid)
	r.audit(seen)
	// The kernel's own total is an upper bound, since it also has each nginx -t.
	if end, most := r.Usage(false), waitedFor()-earlier; !running.Coarse || running.CPU < least || end.CPU > most {
		t.Errorf("usage was %+v and ended as %+v, want between %v and %v", running, end, least, most)
	}
}

func TestRefusedReloadKeepsTheOldWorkers(t *testing.T) {
	r := startRig(t, newSpec(t, studyArms(t), "A"))
	finish, workers := r.offerLoad(), r.WorkersOf(r.active.PID)
	r.do(reloadWith("B"), onA(refused, "HUP", "[emerg]", hybrid, "build ossl30 still serves").cannotStart())
	if now := r.WorkersOf(r.active.PID); !slices.Equal(now, workers) {
		t.Errorf("workers were %+v and are %+v", workers, now)
	}
	r.do(reloadWith("nowhere"), onA(failed, "", `"nowhere"`).cannotStart())
	r.do(reloadWith("A"), onA(ok, "HUP"))
	finish().assertClean(t, classical, classical)
	r.audit(finish())
}

func TestRestartClosesThePort(t *testing.T) {
	r := startRig(t, newSpec(t, studyArms(t), "B"))
	finish, first := r.offerLoad(), r.active.PID
	r.do(scenarios.Step{Kind: scenarios.Restart}, onB(ok, "QUIT"))
	seen := finish()
	if !slices.ContainsFunc(seen.errors, func(err error) bool { return errors.Is(err, syscall.ECONNREFUSED) }) {
		t.Errorf("no connection was refused: %v", seen.errors)
	}
	if r.active.PID == first {
		t.Error("the master is the same")
	}
	r.assertProcesses(1, 2)
	r.audit(seen)
}

func TestRestartAfterNaiveRollbackIsAnOutage(t *testing.T) {
	r := startRig(t, newSpec(t, studyArms(t), "B"))
	r.do(swapTo("A", "B"), onB(refused, "USR2").cannotStart())
	r.do(scenarios.Step{Kind: scenarios.Restart}, want{outcome: failed, signals: "QUIT", unstartable: true, says: []string{"[emerg]", "nothing serves"}})
	r.do(reloadWith("A"), want{outcome: failed, unstartable: true, says: []string{"no master runs"}})
	r.assertProcesses(0, 0)
}

func TestUncheckedSwap(t *testing.T) {
	arms := studyArms(t)
	unchecked := func(binary, config string) scenarios.Step {
		step := swapTo(binary, config)
		// The hazard needs the new master dead before WINCH, even on a busy machine.
		step.Unchecked, step.Overlap = true, time.Second
		return step
	}
	outage := want{outcome: failed, unstartable: true, says: []string{"[emerg]", "nothing serves"}}
	t.Run("works by luck, then takes the server down", func(t *testing.T) {
		r := startRig(t, newSpec(t, arms, "A"))
		r.do(unchecked("B", "B"), onB(ok, wholeSwap))
		outage.signals = wholeSwap
		r.do(unchecked("A", "B"), outage)
		r.assertProcesses(0, 0)
		r.assertNoFaults()
	})
	t.Run("leaves a master without workers, which a rollback revives", func(t *testing.T) {
		r := startRig(t, newSpec(t, arms, "A"))
		outage.signals = "USR2 WINCH"
		r.do(keepingOld(unchecked("A", "B")), outage)
		r.assertProcesses(1, 0)
		r.do(rollBack(), onA(ok, "HUP"))
		r.assertProcesses(1, 2)
		r.assertNoFaults()
	})
}

func TestOldMasterIsSparedWhenTheNewOneDiesInTheOverlap(t *testing.T) {
	r := startRig(t, newSpec(t, studyArms(t), "A"))
	before := r.Family.Living()
	var killer sync.WaitGroup
	defer killer.Wait()
	killer.Go(func() {
		err := server.Await(t.Context(), server.Patience, "the new workers", func() (bool, error) {
			fresh := r.Family.Living().Without(before).Where(func(m server.Member) bool { return m.Role != "" })
			if len(fresh) < 3 {
				return false, nil
			}
			return true, syscall.Kill(fresh[0].PID, syscall.SIGKILL)
		})
		if err != nil {
			t.Error(err)
		}
	})
	step := swapTo("B", "B")
	step.Overlap = 2 * time.Second
	// Only the workers that the new master left behind are told to quit.
	r.do(step, onA(failed, "USR2 QUIT QUIT", "old master was left"))
	if living := r.Family.Living(); !slices.Equal(living, before) {
		t.Errorf("processes were %+v and are %+v", before, living)
	}
	if faults := r.Faults(); len(faults) != 1 || !strings.Contains(faults[0].Detail, "master") {
		t.Errorf("faults: %+v", faults)
	}
}

func TestCancelledSwapCanStillBeStopped(t *testing.T) {
	r := startRig(t, newSpec(t, studyArms(t), "A"))
	ctx, cancel := context.WithTimeout(t.Context(), overlap)
	defer cancel()
	step := swapTo("B", "B")
	step.Overlap = time.Hour
	if got := r.Do(ctx, 1, step); got.Outcome != failed || strings.Contains(r.signals(1), "WINCH") {
		t.Errorf("got %+v after %q", got, r.signals(1))
	}
}
