package main

import (
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pqlab/pqlab/infra/lab"
	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
	"github.com/pqlab/pqlab/runner/internal/testkit/sshtest"
)

// faultyRun leaves time for a fault between the load's start and its end.
const faultyRun = "  - {name: steady, arms: B, rates: 50, duration: 2s}\n"

func orFatal(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pidsOf lists the lab's processes whose command line holds the text.
func (d *desk) pidsOf(text string) (pids []int) {
	for pid, args := range d.labProcesses() {
		if strings.Contains(args, text) {
			pids = append(pids, pid)
		}
	}
	return pids
}

// killFirst kills one such process, and returns its pid.
func (d *desk) killFirst(text string) int {
	d.t.Helper()
	pids := d.pidsOf(text)
	if len(pids) == 0 {
		d.t.Fatalf("no process has %q: %v", text, d.labProcesses())
	}
	orFatal(d.t, syscall.Kill(pids[0], syscall.SIGKILL))
	return pids[0]
}

func (d *desk) agentOf(host string) string { return " work " + filepath.Join(d.labDir(), host) }

// awaitStart returns as soon as the target samples the named run.
func (d *desk) awaitStart(r *running, run string) {
	d.t.Helper()
	eventually(d.t, "run "+run+" has started", func() bool {
		if said := r.stderr.String(); strings.Contains(said, "pqlab: ") || r.stdout.String() != "" {
			d.t.Fatalf("the study ended early:\n%s", said)
		}
		samples, _ := filepath.Glob(filepath.Join(d.labDir(), "target", "jobs", "*-"+run, "out", "samples.csv"))
		return len(samples) > 0
	})
}

// expectWholeRun checks that the only run has every request, and no error.
func (d *desk) expectWholeRun() {
	d.t.Helper()
	if runs := d.summary().Runs; len(runs) != 1 || runs[0].Verdict != "pass" || runs[0].Requests != 100 || runs[0].Errors != 0 {
		d.t.Errorf("got %+v, want one pass of 100 requests", runs)
	}
}

// smallDisk mounts a tmpfs that only the test's goroutine, and the programs it
// starts, can see. The mount ends with them, even if the test is killed.
func smallDisk(t *testing.T, dir, size string) {
	t.Helper()
	runtime.LockOSThread()
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		labtest.Skip(t, "mounting a small disk needs root: %v", err)
	}
	orFatal(t, unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""))
	orFatal(t, os.MkdirAll(dir, 0o700))
	orFatal(t, unix.Mount("tmpfs", dir, "tmpfs", 0, "mode=700,size="+size))
	t.Cleanup(func() { orFatal(t, unix.Unmount(dir, unix.MNT_DETACH)) })
}

// fillDisk takes every free block of the small disk at dir.
func fillDisk(t *testing.T, dir string) (free func()) {
	t.Helper()
	ballast, err := os.Create(filepath.Join(dir, "ballast"))
	orFatal(t, err)
	defer ballast.Close()
	for chunk := make([]byte, 1<<20); err == nil; {
		_, err = ballast.Write(chunk)
	}
	return func() { orFatal(t, os.Remove(ballast.Name())) }
}

func TestAWorkerOrMasterThatExitsUnexpectedlyFailsItsRun(t *testing.T) {
	d := newSharedDesk(t, `
  - {name: worker, arms: B, rates: 50, duration: 1500ms}
  - {name: master, arms: B, rates: 50, duration: 1500ms}
`)
	r := d.study()
	var said []string
	for _, role := range []string{"worker", "master"} {
		d.awaitStart(r, role+"-B-50-1")
		pid := d.killFirst("nginx: " + role + " process")
		said = append(said, fmt.Sprintf("%s %d of build ossl35 exited unexpectedly; see its error log in runs/%[1]s-B-50-1", role, pid))
	}
	r.expect(1, append(said, "verdict: fail")...)
	for _, run := range d.summary().Runs {
		if run.Verdict != "fail" {
			t.Errorf("%+v", run)
		}
	}
}

func TestARunWhoseLoadAgentDiesIsMadeAgain(t *testing.T) {
	d := newSharedDesk(t, faultyRun)
	r := d.study()
	d.awaitStart(r, "steady-B-50-1")
	pid := d.killFirst(d.agentOf("load"))
	r.expect(0, fmt.Sprintf("load: the agent (pid %d) died before its job was done; `dmesg`", pid))
	d.expectWholeRun()
}

func TestAWorkersDeathIsNotLostWithTheLoadAgent(t *testing.T) {
	d := newSharedDesk(t, "  - {name: long, arms: B, rates: 50, duration: 20s}\n")
	r := d.study()
	d.awaitStart(r, "long-B-50-1")
	pid := d.killFirst("nginx: worker process")
	eventually(t, "the worker has gone", func() bool { return d.labProcesses()[pid] == "" })
	d.killFirst(d.agentOf("load"))
	r.expect(1, fmt.Sprintf("before that, worker %d of build ossl35 exited unexpectedly", pid), "in an attempt that then broke", "verdict: fail")
}

func TestServersDieWithTheirAgentThoughNobodyWatches(t *testing.T) {
	d := newDesk(t, "  - {name: long, arms: A, rates: 50, steps: [{swap: {to: B, overlap: 100ms, keep_old: true}}, {wait: 5m}]}\n")
	r := d.study()
	d.awaitStart(r, "long-A-50-1")
	eventually(t, "two masters run", func() bool { return len(d.pidsOf("nginx: master process")) == 2 })
	orFatal(t, r.Process.Kill())
	r.wait()
	for _, pid := range d.pidsOf(" watch ") {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	d.killFirst(d.agentOf("target"))
	eventually(t, "nginx has gone", func() bool { return len(d.pidsOf("nginx")) == 0 })
	d.start("clean", "--lab", "local").expect(0)
}

func TestARunIsMadeAgainAfterTheTargetReboots(t *testing.T) {
	if os.Geteuid() != 0 {
		labtest.Skip(t, "giving a host another boot ID needs root")
	}
	h := newDesk(t, faultyRun).withOwnHosts()
	dir := filepath.Dir(h.knownHosts)
	bootID := filepath.Join(dir, "boot_id")
	h.write(bootID, rand.Text())
	wrapper, err := filepath.Abs(filepath.Join("testdata", "rebootable"))
	orFatal(t, err)
	t.Setenv("BOOT_ID_FILE", bootID)
	t.Setenv("REAL_SSHD", labtest.Need(t, "sshd"))
	t.Setenv("PATH", wrapper+":"+os.Getenv("PATH"))
	target := sshtest.Start(t, sshtest.Key{Path: filepath.Join(dir, "key")})
	config, err := os.ReadFile(filepath.Join(dir, "config"))
	orFatal(t, err)
	h.write(filepath.Join(dir, "config"), "Host web\n  Port "+target.Port+"\n"+string(config))
	h.write(h.knownHosts, target.KnownHost()+h.jump.KnownHost()+h.load.KnownHost())

	r := h.study()
	h.awaitStart(r, "steady-B-50-1")
	// Stopped first, no process of the host sees another's end.
	pids := h.pidsOf(filepath.Join(h.labDir(), "target"))
	pids = append(pids, h.pidsOf("nginx: worker")...)
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGSTOP)
	}
	// A crash leaves zeros where a file's last blocks had not been written.
	journals, _ := filepath.Glob(filepath.Join(h.labDir(), "target", "jobs", "*", "journal.jsonl"))
	for _, journal := range journals {
		h.write(journal, "\x00\x00\x00\x00}\n")
	}
	h.write(bootID, rand.Text())
	target.Cut()
	for _, pid := range pids {
		_ = syscall.Kill(pid, syscall.SIGKILL)
	}
	r.expect(0, "target: the host rebooted before the job was done; `journalctl")
	h.expectWholeRun()
}

func TestAFullDiskOnAHostIsNoPass(t *testing.T) {
	for _, host := range []string{"target", "load"} {
		t.Run(host, func(t *testing.T) {
			d := newDesk(t, faultyRun)
			dir := filepath.Join(d.labDir(), host)
			smallDisk(t, dir, "200m")
			r := d.study()
			d.awaitStart(r, "steady-B-50-1")
			// On a busy machine the filling would outlast the run.
			agent := d.pidsOf(d.agentOf(host))[0]
			orFatal(t, syscall.Kill(agent, syscall.SIGSTOP))
			free := fillDisk(t, dir)
			orFatal(t, syscall.Kill(agent, syscall.SIGCONT))
			r.expect(3, host+": the disk that holds "+dir+" is full", "free some space", "verdict: inconclusive")
			free()
			d.checkNothingLeft()
			if host == "load" {
				d.study().expect(0)
				d.expectWholeRun()
			}
		})
	}
}

func TestALogThatLostLinesIsNoPassThoughTheDiskHasRoomAgain(t *testing.T) {
	d := newDesk(t, "  - {name: steady, arms: Rsa, rates: 50, duration: 3s}\n")
	dir := filepath.Join(d.labDir(), "target")
	smallDisk(t, dir, "200m")
	r := d.study()
	d.awaitLoad(r, "steady-Rsa-50-1")
	// While the agent is stopped it cannot see the disk. Reopening flushes the log.
	agent, worker := d.pidsOf(d.agentOf("target"))[0], d.pidsOf("nginx: worker")[0]
	logs, _ := filepath.Glob(filepath.Join(dir, "jobs", "*", "servers", "0", "error.log"))
	orFatal(t, syscall.Kill(agent, syscall.SIGSTOP))
	free := fillDisk(t, dir)
	orFatal(t, syscall.Kill(worker, syscall.SIGUSR1))
	eventually(t, "nginx has lost lines", func() bool {
		log, _ := os.ReadFile(logs[0])
		return strings.Contains(string(log), "No space left")
	})
	free()
	orFatal(t, syscall.Kill(agent, syscall.SIGCONT))
	r.expect(3, "disk was full for a time, so nginx's logs are incomplete", "verdict: inconclusive")
}

// occupy hangs up on every caller of a port until the test ends, or the listener is closed.
func occupy(t *testing.T, port int) (net.Listener, error) {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			_ = conn.Close()
		}
	}()
	return listener, nil
}

func TestBusyPortsAreNamedAndThenAvoided(t *testing.T) {
	d := newDesk(t, "  - {name: steady, arms: B, rates: 50, duration: 500ms}\n")
	var last net.Listener
	// The second port of each block is the first server's.
	for port := lab.FirstPort + 1; port <= lab.LastPort; port += 20 {
		var err error
		last, err = occupy(t, port)
		orFatal(t, err)
	}
	d.study().expect(3, "no block of 20 ports from 18400 to 18719 is free", "ss -ltnp", "verdict: inconclusive")
	orFatal(t, last.Close())
	d.study().expect(0)
}

func TestAPortTakenDuringARestartIsNotTheServersFault(t *testing.T) {
	d := newDesk(t, "  - {name: control, arms: B, rates: 50, steps: [{wait: 300ms}, restart, {wait: 500ms}], expect: {errors: some}}\n")
	r := d.study()
	d.awaitStart(r, "control-B-50-1")
	eventually(t, "the port is closed", func() bool {
		_, err := occupy(t, lab.FirstPort+1)
		return err == nil
	})
	r.expect(0, "the port is in use", "another program took it while the server was down", "ss -ltnp")
}
