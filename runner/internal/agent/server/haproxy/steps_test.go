package haproxy

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/runner/internal/testkit/servertest"
	"github.com/pqlab/pqlab/scenarios"
)

func TestOneMasterRunsEachBinaryAndKeepsOnlyFiles(t *testing.T) {
	t.Parallel()
	r := start(t, "B")
	master, finish := r.Active.PID, r.Load()
	split := servertest.OnB("USR2").As(scenarios.Refused).CannotStart()
	split.MasterBuild = "ossl30"
	r.Step(servertest.Swap("A", "B"), split, "unable to set SSL curves", "now runs build ossl30 while its worker")
	r.AssertRuns(master, "A")
	r.Step(servertest.Swap("A", "A"), servertest.OnA("USR2"))
	r.Step(servertest.KeepOld(servertest.Swap("B", "B")), servertest.OnB("USR2"), "keeps no old master")
	r.AssertRuns(master, "B")
	r.Step(servertest.Rollback(), servertest.OnA("USR2"), "keeps no old master")
	r.Step(servertest.Rollback(), servertest.OnA("").As(scenarios.Failed), "no old files")
	if r.Active.PID != master {
		t.Errorf("master %d became %d", master, r.Active.PID)
	}
	r.AssertClean(finish(), servertest.Hybrid, servertest.Classical)
	r.Audit(finish())
}

func TestABinaryThatCannotRunIsSwappedInOnlyWhenUnchecked(t *testing.T) {
	t.Parallel()
	spec := subject().Spec(t, "A")
	servertest.Derive(spec, "broken", "A", func(arm *server.Arm) {
		arm.Build, arm.Binary = "broken", filepath.Join(t.TempDir(), "false")
		data, err := os.ReadFile("/bin/false")
		servertest.Must(t, err)
		servertest.Must(t, os.WriteFile(arm.Binary, data, 0o700))
		file, err := results.HashFile(arm.Binary)
		servertest.Must(t, err)
		arm.SHA256 = file.SHA256
	})
	r := subject().Start(t, spec)
	step := servertest.Swap("broken", "A")
	r.Step(step, servertest.OnA("").As(scenarios.Refused).CannotStart(), "USR2 was not sent")
	step.Unchecked = true
	if got, _ := r.Do(t.Context(), 2, step); got.Outcome != scenarios.Failed || !strings.Contains(got.Detail, "exited on USR2") {
		t.Errorf("got %+v", got)
	}
	servertest.Eventually(t, "the worker to follow its master", func() bool { return len(r.Tracker.Running()) == 0 })
}

func TestASwapLetsAWorkerLingerOverAnOpenRequest(t *testing.T) {
	t.Parallel()
	r := start(t, "A")
	conn := r.Send("GET / HTTP/1.0\r\n")
	r.Step(servertest.Linger(servertest.Swap("B", "B")), servertest.OnB("USR2"))
	r.Step(servertest.Swap("A", "A"), servertest.OnA("USR2"))
	if got := r.Usage(false).Workers; got != 2 {
		t.Errorf("%d workers, want the first and the last", got)
	}
	_, err := io.WriteString(conn, "\r\n")
	servertest.Must(t, err)
	if reply, _ := io.ReadAll(conn); !strings.HasSuffix(string(reply), "ok\n") {
		t.Errorf("the open request got %q", reply)
	}
	servertest.Must(t, conn.Close())
	r.Finish()
}

func TestTheShutdownTimeoutCutsAnOpenRequest(t *testing.T) {
	t.Parallel()
	spec := subject().Spec(t, "B")
	servertest.Derive(spec, "B", "B", func(arm *server.Arm) { arm.Reuseport, arm.ShutdownTimeout = false, 300*time.Millisecond })
	r := subject().Start(t, spec)
	// Only the time-out lets the old worker leave this request.
	r.Send("GET /")
	r.Step(scenarios.Step{Kind: scenarios.Wait}, servertest.OnB(""))
	r.Step(servertest.Swap("A", "A"), servertest.OnA("USR2"))
}
