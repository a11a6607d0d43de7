package haproxy

import (
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/scenarios"
)

func TestSwapsAndRollbacksUnderLoadLoseNoRequest(t *testing.T) {
	spec := newSpec(t, "A")
	r := startRig(t, spec)
	master, finish := r.active.PID, r.offerLoad()
	runs := func(pid int, arm string) {
		t.Helper()
		if file, err := results.HashFile(fmt.Sprintf("/proc/%d/exe", pid)); err != nil || file.SHA256 != spec.Arms[arm].SHA256 {
			t.Errorf("process %d does not run the binary of arm %s (%v)", pid, arm, err)
		}
	}
	r.do(swapTo("B", "B"), onB())
	runs(master, "B")
	r.do(scenarios.Step{Kind: scenarios.Reload}, onB())

	worker := r.WorkersOf(master)[0].PID
	r.do(swapTo("A", "B"), onB().refused("ossl30"), "unable to set SSL curves", "now runs build ossl30 while its worker")
	runs(master, "A")
	runs(worker, "B")

	r.do(swapTo("A", "A"), onA())
	r.do(scenarios.Step{Kind: scenarios.Swap, Binary: "B", Config: "B", KeepOld: true}, onB(), "keeps no old master")
	r.do(scenarios.Step{Kind: scenarios.Rollback}, onA(), "keeps no old master")
	failed := onA()
	failed.outcome = scenarios.Failed
	r.do(scenarios.Step{Kind: scenarios.Rollback}, failed, "no old files")
	if u := r.Usage(true); r.active.PID != master || u.Masters != 1 || u.Workers != 1 || u.WorkerPSS == 0 {
		t.Errorf("master %d became %d, with %+v", master, r.active.PID, u)
	}

	answers := finish()
	_, workers, logged := r.collect()
	if !maps.Equal(logged, answers) {
		t.Errorf("HAProxy logged %v, clients saw %v", logged, answers)
	}
	for a := range answers {
		i := slices.IndexFunc(workers, func(w results.Worker) bool { return w.PID == a.PID })
		if i < 0 || a.Status != 200 || (workers[i].Config == "B") != (a.Group == hybrid) || (workers[i].Build == "ossl35") != (a.Group == hybrid) {
			t.Errorf("%+v does not fit the workers %+v", a, workers)
		}
	}
}

func TestRestartAfterANaiveRollbackIsAnOutage(t *testing.T) {
	r := startRig(t, newSpec(t, "B"))
	before := r.visit(&tls.Config{})
	r.do(scenarios.Step{Kind: scenarios.Restart}, onB())
	after := r.visit(&tls.Config{})
	r.do(swapTo("A", "B"), onB().refused("ossl30"))
	r.do(scenarios.Step{Kind: scenarios.Restart}, want{outcome: scenarios.Failed, unstartable: true}, "unable to set SSL curves", "nothing serves")
	if _, _, logged := r.collect(); len(logged) != 2 || before.CurveID != after.CurveID {
		t.Errorf("want a line from each side of the restart, got %v", logged)
	}
}

func TestABinaryThatCannotRunIsSentForOnlyWhenUnchecked(t *testing.T) {
	spec := newSpec(t, "A")
	derive(spec, "broken", "A", func(arm *server.Arm) {
		arm.Build, arm.Binary = "broken", filepath.Join(t.TempDir(), "false")
		data, err := os.ReadFile("/bin/false")
		must(t, err)
		must(t, os.WriteFile(arm.Binary, data, 0o700))
		file, err := results.HashFile(arm.Binary)
		must(t, err)
		arm.SHA256 = file.SHA256
	})
	r := startRig(t, spec)
	step := swapTo("broken", "A")
	r.do(step, onA().refused(""), "USR2 was not sent")
	step.Unchecked = true
	if got := r.Do(t.Context(), 2, step); got.Outcome != scenarios.Failed || !strings.Contains(got.Detail, "exited on USR2") {
		t.Errorf("got %+v", got)
	}
	eventually(t, "the worker to follow its master", func() bool { return len(r.Family.Living()) == 0 })
}

func TestASwapLetsAWorkerLingerOverAnOpenRequest(t *testing.T) {
	r := startRig(t, newSpec(t, "A"))
	conn := r.dial(&tls.Config{})
	_, err := io.WriteString(conn, "GET / HTTP/1.0\r\n")
	must(t, err)
	r.do(scenarios.Step{Kind: scenarios.Swap, Binary: "B", Config: "B", Linger: true}, onB())
	r.do(swapTo("A", "A"), onA())
	if got := r.Usage(false).Workers; got != 2 {
		t.Errorf("%d workers, want the first and the last", got)
	}
	_, err = io.WriteString(conn, "\r\n")
	must(t, err)
	if reply, _ := io.ReadAll(conn); !strings.HasSuffix(string(reply), "ok\n") {
		t.Errorf("the open request got %q", reply)
	}
	must(t, conn.Close())
	r.collect()
}

func TestADeathUnaskedIsAFault(t *testing.T) {
	r := startRig(t, newSpec(t, "A"))
	worker := r.WorkersOf(r.active.PID)[0].PID
	must(t, syscall.Kill(worker, syscall.SIGKILL))
	eventually(t, "the master to follow its worker", func() bool { return len(r.Family.Living()) == 0 })
	if faults := r.Faults(); len(faults) != 2 || !strings.Contains(faults[1].Detail, fmt.Sprintf("worker %d of build ossl30 died", worker)) {
		t.Errorf("faults: %+v", faults)
	}
}

func TestACrashOnTheWayOutIsAFault(t *testing.T) {
	r := startRig(t, newSpec(t, "A"))
	worker := r.WorkersOf(r.active.PID)[0].PID
	_, err := io.WriteString(r.dial(&tls.Config{}), "GET /")
	must(t, err)
	r.do(scenarios.Step{Kind: scenarios.Swap, Binary: "B", Config: "B", Linger: true}, onB())
	must(t, syscall.Kill(worker, syscall.SIGKILL))
	eventually(t, "the fault", func() bool { return len(r.Faults()) > 0 })
	if faults := r.Faults(); len(faults) != 1 || !strings.Contains(faults[0].Detail, fmt.Sprintf("worker %d ended with status 137", worker)) {
		t.Errorf("faults: %+v", faults)
	}
}

func TestCPUCoversEveryThread(t *testing.T) {
	spec := newSpec(t, "B")
	spec.DefaultWorkers = 4
	r := startRig(t, spec)
	for range 100 {
		r.visit(&tls.Config{})
	}
	files, err := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", r.WorkersOf(r.active.PID)[0].PID))
	must(t, err)
	var threads time.Duration
	for _, file := range files {
		var ran time.Duration
		text, err := os.ReadFile(file)
		must(t, err)
		_, err = fmt.Sscan(string(text), &ran)
		must(t, err)
		threads += ran
	}
	if got := r.Usage(false).CPU; len(files) != 4 || got < threads {
		t.Errorf("usage is %v, but %d threads ran for %v", got, len(files), threads)
	}
}
