package main

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/job"
	"github.com/pqlab/pqlab/runner/internal/study/agentbin"
	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
	"github.com/pqlab/pqlab/runner/internal/testkit/sshtest"
	"github.com/pqlab/pqlab/scenarios"
)

const ordealExperiments = `
  - {name: steady, arms: A, rates: 40, client: {timeout: 30s}, steps: [wait: 1500ms]}
  - {name: reload, arms: B, rates: 40, client: {timeout: 30s}, steps: [wait: 400ms, reload, wait: 400ms]}
  - {name: swap, arms: A, rates: 40, client: {timeout: 30s}, steps: [wait: 300ms, swap: {to: B, overlap: 200ms, hold: 200ms}, wait: 300ms]}
`

// ordeal is one study on two hosts of its own, each a real sshd behind a relay.
type ordeal struct {
	t       *testing.T
	program string
	// dir is the working folder, tmp the runner's TMPDIR, and hosts holds the hosts' folders.
	dir, tmp, hosts string
	target, load    *sshtest.Relay
	plan            *scenarios.Plan

	runner *running
	exited chan struct{}
	// cutEarly is set if this runner's link failed during set-up, and killed
	// once any runner was killed.
	cutEarly, killed bool
	// history is what the runners said, with the faults between.
	history lockedBuffer

	// whole has the files of each run as they were when it was first seen whole.
	whole map[string]map[string]string
	// starts has, for each run, the processes that were seen to offer its load.
	starts map[string][]string
	// builds has the times at which a build job was seen to start.
	builds []time.Time
}

// installRunner puts the runner in a folder with its agent beside it, as a release does.
func installRunner(t *testing.T) string {
	agent, err := agentbin.Find(t.Context(), labtest.Cache(t), runtime.GOARCH, nil)
	must(t, err)
	self, err := os.Executable()
	must(t, err)
	dir := t.TempDir()
	for name, from := range map[string]string{"pqlab": self, "pqlab-agent-linux-" + runtime.GOARCH: agent.Path} {
		data, err := os.ReadFile(from)
		must(t, err)
		must(t, os.WriteFile(filepath.Join(dir, name), data, 0o755))
	}
	return filepath.Join(dir, "pqlab")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newOrdeal(t *testing.T, program, experiments string) *ordeal {
	const delay = 2 * time.Millisecond
	o := &ordeal{
		t: t, program: program, dir: t.TempDir(), tmp: t.TempDir(), hosts: t.TempDir(),
		whole: map[string]map[string]string{}, starts: map[string][]string{},
	}
	ssh := t.TempDir()
	key := sshtest.NewKey(t, filepath.Join(ssh, "key"))
	server := sshtest.Start(t, key, "LogLevel=ERROR")
	o.target, o.load = sshtest.NewRelay(t, server, delay), sshtest.NewRelay(t, server, delay)
	hosts := fmt.Sprintf("ssh_config: %q\n", filepath.Join(ssh, "config"))
	for name, relay := range map[string]*sshtest.Relay{"target": o.target, "load": o.load} {
		hosts += fmt.Sprintf("%s: {host: %q, dir: %q, cache: %q, sudo: false}\n", name, server.User+"@"+relay.Address, filepath.Join(o.hosts, name), labtest.Cache(t))
	}
	for path, text := range map[string]string{
		filepath.Join(ssh, "known_hosts"): o.target.KnownHost() + o.load.KnownHost(),
		filepath.Join(ssh, "config"): fmt.Sprintf("IdentityFile %q\nIdentityAgent none\nUserKnownHostsFile %q\nGlobalKnownHostsFile none\n",
			key.Path, filepath.Join(ssh, "known_hosts")),
		filepath.Join(o.dir, "hosts.yaml"): hosts,
		filepath.Join(o.dir, "test.yaml"):  matrixHead + experiments,
	} {
		must(t, os.WriteFile(path, []byte(text), 0o600))
	}
	matrix, err := scenarios.Load(filepath.Join(o.dir, "test.yaml"))
	must(t, err)
	o.plan, err = scenarios.NewPlan(matrix, scenarios.Options{TimeScale: 1, RateScale: 1})
	must(t, err)
	t.Cleanup(func() {
		if !t.Failed() || o.runner == nil {
			return
		}
		_ = o.runner.Process.Kill()
		<-o.exited
		t.Log("\n" + o.history.String())
		if out, err := o.command("clean", "--lab", "hosts.yaml").CombinedOutput(); err != nil {
			t.Logf("clean: %v\n%s", err, out)
		}
	})
	return o
}

func (o *ordeal) command(args ...string) *exec.Cmd {
	cmd := exec.Command(o.program, args...)
	cmd.Dir, cmd.Env = o.dir, append(os.Environ(), "PQLAB_SOURCES=apt", "TMPDIR="+o.tmp)
	return cmd
}

func (o *ordeal) out() string { return filepath.Join(o.dir, "out") }

func (o *ordeal) note(format string, args ...any) {
	fmt.Fprintf(&o.history, "=== %s %s\n", time.Now().Format("04:05.000"), fmt.Sprintf(format, args...))
}

// start runs the one command that there is.
func (o *ordeal) start() {
	o.note("start")
	r := &running{Cmd: o.command("--lab", "hosts.yaml", "--matrix", "test.yaml", "--out", "out"), t: o.t}
	r.Stderr = io.MultiWriter(&r.stderr, &o.history)
	r.Stdout = r.Stderr
	must(o.t, r.Start())
	exited := make(chan struct{})
	o.runner, o.exited, o.cutEarly = r, exited, false
	go func() {
		r.wait()
		close(exited)
	}()
}

func (o *ordeal) alive() bool {
	select {
	case <-o.exited:
		return false
	default:
		return true
	}
}

// keepGoing reports false once the study has ended. Only a runner that could
// not make its first login may give up, and it is started again.
func (o *ordeal) keepGoing() bool {
	if o.alive() {
		return true
	}
	status, said := o.runner.ProcessState.ExitCode(), o.runner.stderr.String()
	switch {
	case status == exitUnfinished && o.cutEarly && strings.Contains(said, "no SSH connection") && !strings.Contains(said, "kernel settings"):
		o.start()
		return true
	case status == exitUsage && o.killed && strings.Contains(said, "holds a finished study"):
	case status != 0 && (status != exitUnfinished || strings.Contains(said, "pqlab: ")):
		o.t.Fatalf("the runner ended with status %d", status)
	}
	return false
}

// await watches the hosts until a condition holds.
func (o *ordeal) await(what string, holds func() bool) {
	o.t.Helper()
	for deadline := time.Now().Add(5 * time.Minute); ; time.Sleep(5 * time.Millisecond) {
		o.noteJobs()
		if holds() {
			return
		} else if time.Now().After(deadline) {
			o.t.Fatalf("waited in vain until %s", what)
		}
	}
}

func (o *ordeal) relays(target, load bool) (relays []*sshtest.Relay) {
	if target {
		relays = append(relays, o.target)
	}
	if load {
		relays = append(relays, o.load)
	}
	return relays
}

func countLinks(relays []*sshtest.Relay) (live, abandoned int) {
	for _, relay := range relays {
		l, a := relay.Links()
		live, abandoned = live+l, abandoned+a
	}
	return live, abandoned
}

// jobFile returns the path of a file of the job whose ID ends as given, or "".
func (o *ordeal) jobFile(host, id, name string) string {
	paths, _ := filepath.Glob(filepath.Join(o.hosts, host, job.JobsDir, "*"+id, name))
	if len(paths) == 0 {
		return ""
	}
	return paths[0]
}

// position reads off the runner's words and the folders what it is doing.
func (o *ordeal) position() position {
	said := o.runner.stderr.String()
	next := slices.IndexFunc(o.plan.Runs, func(run scenarios.Run) bool { return !o.isWhole(run.ID) })
	began, built := strings.Contains(said, "building on the target"), strings.Contains(said, "(cached)")
	switch {
	case !strings.Contains(said, "kernel settings"):
		return position{0, setUp}
	case next < 0 && o.jobFile("target", "", "") == "":
		return position{len(o.plan.Runs) + 1, reporting}
	case began && (!built || o.jobFile("target", "builds", "") != ""):
		return position{0, building}
	}
	for i, run := range o.plan.Runs {
		journal, _ := os.ReadFile(o.jobFile("target", run.ID, "journal.jsonl"))
		if bytes.Contains(journal, []byte(`"End"`)) {
			return position{i + 1, downloading}
		}
	}
	if next < 0 {
		return position{len(o.plan.Runs), downloading}
	} else if !began && o.jobFile("target", o.plan.Runs[next].ID, "") == "" {
		return position{0, setUp}
	}
	return position{next + 1, measuring}
}

func (o *ordeal) isWhole(id string) bool {
	_, err := os.Stat(filepath.Join(results.RunDir(o.out(), id), "run.json"))
	return err == nil
}

// noteJobs records the jobs that have started on the hosts.
func (o *ordeal) noteJobs() {
	for _, run := range o.plan.Runs {
		owner, err := os.ReadFile(o.jobFile("load", run.ID, "owner.json"))
		if err == nil && !slices.Contains(o.starts[run.ID], string(owner)) {
			o.starts[run.ID] = append(o.starts[run.ID], string(owner))
		}
	}
	if info, err := os.Stat(o.jobFile("target", "builds", "owner.json")); err == nil && !slices.ContainsFunc(o.builds, info.ModTime().Equal) {
		o.builds = append(o.builds, info.ModTime())
	}
}
