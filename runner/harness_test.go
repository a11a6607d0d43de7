package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/pqlab/pqlab/infra/lab"
	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
)

// matrixHead has the quick matrix's builds and arms, an arm that is slow, and
// limits that a busy machine meets.
const matrixHead = `name: test
builds:
  ossl30: {nginx: 1.26.3, openssl: [distro-3.0, 3.0.20, "3.0"]}
  ossl35: {nginx: 1.26.3, openssl: [3.5.7, "3.5"]}
arms:
  A: {build: ossl30, groups: [X25519, P-256]}
  Bc: {build: ossl35, groups: [X25519, P-256]}
  B: {build: ossl35, groups: [X25519MLKEM768, X25519, P-256]}
  Rsa: {build: ossl35, groups: [X25519MLKEM768], certificate: rsa-3072, workers: 1}
defaults:
  limits: {late_p50: 1s, late_p99: 3s, client_busy: 100, server_busy: 100, steal: 100}
experiments:
`

// desk is a user's working folder, with real builds.
type desk struct {
	t *testing.T
	// dir is the working folder and tmp the programs' TMPDIR.
	dir, tmp string
	// ownCache gives a desk that shares the machine a local lab of its own.
	ownCache string
}

// newDesk has the cores and the lab's ports to itself.
func newDesk(t *testing.T, experiments string) *desk {
	labtest.Builds(t)
	labtest.Turn(t)
	return furnish(t, "", experiments)
}

// sharing counts the shared desks that are in use.
var sharing struct {
	sync.Mutex
	desks int
}

// newSharedDesk runs its test beside others. It is for a test that measures no
// CPU, needs no certain port, and never leaves load aimed at a port that its
// target has given up.
func newSharedDesk(t *testing.T, experiments string) *desk {
	labtest.Builds(t)
	t.Parallel()
	labtest.SharedTurn(t)
	cache := t.TempDir()
	for _, name := range []string{"agent", "answers", "archives", "builds"} {
		common := filepath.Join(labtest.Cache(t), name)
		if err := errors.Join(os.MkdirAll(common, 0o700), os.Symlink(common, filepath.Join(cache, name))); err != nil {
			t.Fatal(err)
		}
	}
	sharing.Lock()
	defer sharing.Unlock()
	sharing.desks++
	t.Cleanup(func() {
		sharing.Lock()
		defer sharing.Unlock()
		// Only the last to leave can tell a port that is left from one in use.
		if sharing.desks--; sharing.desks == 0 {
			checkPortsFree(t)
		}
	})
	return furnish(t, cache, experiments)
}

// furnish writes test.yaml, and checks at the test's end that nothing is left.
func furnish(t *testing.T, ownCache, experiments string) *desk {
	d := &desk{t: t, dir: t.TempDir(), tmp: t.TempDir(), ownCache: ownCache}
	if err := os.WriteFile(filepath.Join(d.dir, "test.yaml"), []byte(matrixHead+experiments), 0o644); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		d.checkNothingLeft()
		if t.Failed() {
			d.start("clean", "--lab", "local").wait()
		}
	})
	return d
}

// running is a pqlab process.
type running struct {
	*exec.Cmd
	t              *testing.T
	stdout, stderr lockedBuffer
}

type lockedBuffer struct {
	mu   sync.Mutex
	data bytes.Buffer
}

func (b *lockedBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.Write(p)
}

func (b *lockedBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.data.String()
}

func (d *desk) start(args ...string) *running {
	d.t.Helper()
	r := &running{Cmd: exec.Command("pqlab", args...), t: d.t}
	r.Dir, r.Stdout, r.Stderr = d.dir, &r.stdout, &r.stderr
	r.Env = append(os.Environ(), "PQLAB_SOURCES=apt", "PQLAB_CACHE="+d.labCache(), "TMPDIR="+d.tmp)
	if err := r.Start(); err != nil {
		d.t.Fatal(err)
	}
	d.t.Cleanup(func() { _ = r.Process.Kill() })
	return r
}

// study starts test.yaml on the local lab, with results in out.
func (d *desk) study(args ...string) *running {
	d.t.Helper()
	return d.start(append([]string{"--lab", "local", "--matrix", "test.yaml", "--out", "out"}, args...)...)
}

func (r *running) wait() int { return exitStatus(r.Wait()) }

func (r *running) expect(status int, texts ...string) *running {
	r.t.Helper()
	got := r.wait()
	all := r.stderr.String() + r.stdout.String()
	if got != status {
		r.t.Fatalf("exit status %d, want %d:\n%s", got, status, all)
	}
	for _, text := range texts {
		if !strings.Contains(all, text) {
			r.t.Errorf("the output lacks %q:\n%s", text, all)
		}
	}
	return r
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("waited in vain until %s", what)
		}
	}
}

func (d *desk) labCache() string { return cmp.Or(d.ownCache, labtest.Cache(d.t)) }

func (d *desk) labDir() string { return filepath.Join(d.labCache(), "lab") }

// labProcesses lists the processes that run a program in the local lab's folder.
func (d *desk) labProcesses() map[int]string {
	all, err := procfs.AllProcs()
	if err != nil {
		d.t.Fatal(err)
	}
	found := map[int]string{}
	for _, p := range all {
		if exe, _ := p.Executable(); strings.HasPrefix(exe, d.labDir()+"/") {
			args, _ := p.CmdLine()
			found[p.PID] = strings.Join(args, " ")
		}
	}
	return found
}

// awaitLoad returns once the named run's load has been under way for a while.
func (d *desk) awaitLoad(r *running, run string) {
	d.t.Helper()
	eventually(d.t, "run "+run+" is under load", func() bool {
		if said := r.stderr.String(); strings.Contains(said, "pqlab: ") || r.stdout.String() != "" {
			d.t.Fatalf("the study ended early:\n%s", said)
		}
		journals, _ := filepath.Glob(filepath.Join(d.labDir(), "load", "jobs", "*-"+run, "journal.jsonl"))
		if len(journals) == 0 {
			return false
		}
		journal, _ := os.ReadFile(journals[0])
		return bytes.Contains(journal, []byte("Progress"))
	})
}

func (d *desk) checkNothingLeft() {
	// A watcher whose link was cut exits at its next look at the journal, a moment
	// after its job. Every other process must be gone at once.
	for pid, args := range d.labProcesses() {
		if !strings.Contains(args, " watch ") {
			d.t.Errorf("process %d is left: %s", pid, args)
			continue
		}
		eventually(d.t, "the watcher has exited", func() bool { return d.labProcesses()[pid] == "" })
	}
	if d.ownCache == "" {
		checkPortsFree(d.t)
	}
	for _, dir := range []string{d.tmp, filepath.Join(d.labDir(), "target"), filepath.Join(d.labDir(), "load")} {
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			d.t.Errorf("files are left in %s: %v", dir, left)
		}
	}
	_ = filepath.WalkDir(d.dir, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte("PRIVATE KEY")) {
			d.t.Errorf("%s holds a private key", path)
		}
		return nil
	})
}

func checkPortsFree(t *testing.T) {
	for port := lab.FirstPort; port <= lab.LastPort; port++ {
		listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
		if err != nil {
			t.Errorf("a port is left: %v", err)
			continue
		}
		_ = listener.Close()
	}
}

// summary has the fields of summary.json that scripts rely on.
type summary struct {
	Format      int
	Verdict     string
	Retries     int
	Runs        []summaryRun
	Comparisons []struct {
		Experiment, Metric, From, To string
		DeltaPct                     float64   `json:"delta_pct"`
		CI95Pct                      []float64 `json:"ci95_pct"`
	}
}

type summaryRun struct {
	ID, Experiment, Arm, Verdict string
	Rate, Requests, Errors       int
	Retries                      int
	Reasons                      []string
	Groups                       map[string]int
	P50                          float64 `json:"p50_us"`
	P99                          float64 `json:"p99_us"`
	Stall                        float64 `json:"stall_us"`
	ServerCPU                    float64 `json:"server_cpu_us"`
	ClientCPU                    float64 `json:"client_cpu_us"`
	Steps                        []struct{ Step, Outcome, Detail string }
}

func (d *desk) summary() (s summary) {
	d.t.Helper()
	data, err := os.ReadFile(filepath.Join(d.dir, "out", "summary.json"))
	if err == nil {
		err = json.Unmarshal(data, &s)
	}
	if err != nil {
		d.t.Fatal(err)
	}
	return s
}

func (s summary) run(t *testing.T, experiment string) summaryRun {
	t.Helper()
	for _, run := range s.Runs {
		if run.Experiment == experiment {
			return run
		}
	}
	t.Fatalf("no run of %s in %+v", experiment, s.Runs)
	return summaryRun{}
}
