package nginx

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/scenarios"
)

func TestWorkerKilledUnaskedIsTheServersFault(t *testing.T) {
	r := startRig(t, newSpec(t, studyArms(t), "A"))
	victim := r.WorkersOf(r.active.PID)[0].PID
	must(t, syscall.Kill(victim, syscall.SIGKILL))
	r.eventually("another worker", func() bool {
		workers := r.WorkersOf(r.active.PID)
		return len(workers) == 2 && !workers.Has(victim)
	})
	faults := r.Faults()
	if len(faults) != 1 || faults[0].Blame != results.BlameServer || !strings.Contains(faults[0].Detail, fmt.Sprint("worker ", victim)) {
		t.Errorf("faults: %+v", faults)
	}
}

func TestStopFindsWorkersWhoseMasterWasKilled(t *testing.T) {
	r := startRig(t, newSpec(t, studyArms(t), "A"))
	must(t, syscall.Kill(r.active.PID, syscall.SIGKILL))
	r.eventually("the master's death", func() bool { return len(r.Faults()) == 1 })
	r.assertProcesses(0, 2)
}

func TestStopEndsBothMasters(t *testing.T) {
	r := startRig(t, newSpec(t, studyArms(t), "A"))
	finish := r.offerLoad()
	r.do(keepingOld(swapTo("B", "B")), onB(ok, "USR2 WINCH"))
	r.audit(finish())
}

func TestBystanderKeepsItsPortAndItsProcesses(t *testing.T) {
	arms := studyArms(t)
	bystander := startRig(t, newSpec(t, arms, "A"))
	finish, processes := bystander.offerLoad(), fmt.Sprint(runningFrom(t, bystander.Spec.Dir))

	// Both ask for reuseport, so nginx itself would not object.
	rival := newSpec(t, arms, "B")
	rival.Address = bystander.Spec.Address
	if _, err := Start(t.Context(), rival); !errors.Is(err, server.ErrPortBusy) {
		t.Fatalf("a second server on the port: %v", err)
	}

	r := startRig(t, newSpec(t, arms, "A"))
	// A pid file that names the bystander must mislead nothing.
	must(t, os.WriteFile(r.Path("nginx.pid"), fmt.Appendln(nil, bystander.active.PID), 0o600))
	r.do(swapTo("B", "B"), onB(ok, wholeSwap))
	must(t, r.Stop())

	finish().assertClean(t, classical, classical)
	if now := fmt.Sprint(runningFrom(t, bystander.Spec.Dir)); now != processes {
		t.Errorf("the bystander's processes were %s and are %s", processes, now)
	}
	bystander.audit(finish())
}

func TestFailedStartSaysWhyAndLeavesNothing(t *testing.T) {
	arms := studyArms(t)
	for says, spoil := range map[string]func(*server.Arm){
		"[emerg]":  func(a *server.Arm) { a.Groups = []string{hybrid} },
		"rebuilds": func(a *server.Arm) { a.SHA256 = strings.Repeat("0", 64) },
		"one line": func(a *server.Arm) { a.RawGroups = "X25519\n" },
		// OpenSSL receives the whole text: none of it is read as directives.
		`("X25519"; gzip on; #\")`: func(a *server.Arm) { a.RawGroups = `X25519"; gzip on; #\` },
	} {
		arm := arms["A"]
		spoil(&arm)
		spec := newSpec(t, map[string]server.Arm{"A": arm}, "A")
		if s, err := Start(t.Context(), spec); err == nil {
			t.Errorf("started without saying %q (stop: %v)", says, s.Stop())
		} else if !strings.Contains(err.Error(), says) {
			t.Errorf("%q lacks %q", err, says)
		}
		if _, err := os.Stat(spec.Dir); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("the folder is left: %v", err)
		}
		assertGone(t, spec)
	}
}

func TestStartLeavesAFolderInUseAlone(t *testing.T) {
	spec := newSpec(t, map[string]server.Arm{"A": {}}, "A")
	file := filepath.Join(spec.Dir, "notes")
	must(t, results.WriteFile(file, nil))
	if _, err := Start(t.Context(), spec); err == nil {
		t.Error("started in a folder that is in use")
	}
	_, err := os.Stat(file)
	must(t, err)
}

func TestServerClosesFirst(t *testing.T) {
	r := startRig(t, newSpec(t, studyArms(t), "B"))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(r.Target.RootPEM)
	tcp, err := net.Dial("tcp", r.Target.Address)
	must(t, err)
	defer tcp.Close()
	must(t, tcp.SetDeadline(time.Now().Add(server.Patience)))
	conn := tls.Client(tcp, &tls.Config{RootCAs: roots, ServerName: r.Target.ServerName})
	_, err = io.WriteString(conn, "GET / HTTP/1.1\r\nHost: lab\r\nConnection: close\r\n\r\n")
	must(t, err)
	response, err := io.ReadAll(conn)
	must(t, err)
	if !strings.HasSuffix(string(response), "\r\n\r\nok\n") {
		t.Errorf("response: %q", response)
	}
	if _, err := tcp.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("after the response: %v, want the server's FIN", err)
	}
}

// An OpenSSL config that allows one cipher suite shows who reads it.
func TestOpenSSLConfigSurvivesASwap(t *testing.T) {
	r := startRig(t, newSpec(t, studyArms(t), "A"))
	const only = "openssl_conf = a\n[a]\nssl_conf = b\n[b]\nsystem_default = c\n[c]\nCiphersuites = TLS_CHACHA20_POLY1305_SHA256\n"
	must(t, os.WriteFile(r.Path("openssl.cnf"), []byte(only), 0o600))
	r.do(swapTo("B", "B"), onB(ok, wholeSwap))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(r.Target.RootPEM)
	conn, err := tls.Dial("tcp", r.Target.Address, &tls.Config{RootCAs: roots, ServerName: r.Target.ServerName})
	must(t, err)
	defer conn.Close()
	if suite := conn.ConnectionState().CipherSuite; suite != tls.TLS_CHACHA20_POLY1305_SHA256 {
		t.Errorf("negotiated %s", tls.CipherSuiteName(suite))
	}
}

const errandVariable = "PQLAB_TEST_ERRAND"

// errand tells a copy of the test binary to act as an agent that swaps to B and
// then exits with both masters running.
type errand struct {
	Dir, Address string
	Arms         map[string]server.Arm
}

func TestMain(m *testing.M) {
	text := os.Getenv(errandVariable)
	if text == "" {
		os.Exit(m.Run())
	}
	if err := runErrand(text); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func runErrand(text string) error {
	var e errand
	if err := json.Unmarshal([]byte(text), &e); err != nil {
		return err
	}
	ctx := context.Background()
	s, err := Start(ctx, server.Spec{Dir: e.Dir, Address: e.Address, Start: "A", Arms: e.Arms, DefaultWorkers: 2})
	if err != nil {
		return err
	}
	if got := s.Do(ctx, 1, keepingOld(swapTo("B", "B"))); got.Outcome != scenarios.OK {
		return errors.New(got.Detail)
	}
	if faults := s.Faults(); len(faults) > 0 || s.Usage(true).WorkerPSS == 0 || s.Usage(false).Masters != 2 {
		return fmt.Errorf("faults %+v, usage %+v", faults, s.Usage(true))
	}
	return nil
}

func copyProgram(t *testing.T, dst, src string) {
	t.Helper()
	data, err := os.ReadFile(src)
	must(t, err)
	must(t, os.WriteFile(dst, data, 0o755))
}

func TestBothMastersDieWithAnOrdinaryUsersAgent(t *testing.T) {
	arms := studyArms(t)
	bystander := startRig(t, newSpec(t, arms, "A"))
	// The test's own folders, and the build cache, are closed to another user.
	home, err := os.MkdirTemp("", "pqlab-test-")
	must(t, err)
	defer os.RemoveAll(home)
	self, err := os.Executable()
	must(t, err)
	cmd := exec.CommandContext(t.Context(), filepath.Join(home, "agent"))
	copyProgram(t, cmd.Path, self)
	e := errand{Dir: filepath.Join(home, "server"), Address: newSpec(t, nil, "").Address, Arms: map[string]server.Arm{}}
	for name, arm := range arms {
		copyProgram(t, filepath.Join(home, name), arm.Binary)
		arm.Binary = filepath.Join(home, name)
		e.Arms[name] = arm
	}
	if os.Geteuid() == 0 && !bystander.Site.StayRoot {
		const nobody = 65534
		must(t, os.Chown(home, nobody, nobody))
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	text, err := json.Marshal(e)
	must(t, err)
	cmd.Env = []string{errandVariable + "=" + string(text)}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("%v: %s", err, output)
	}

	defer func() { must(t, server.Reap(e.Dir)) }()
	bystander.eventually("the agent's servers to die", func() bool { return len(runningFrom(t, e.Dir)) == 0 })
	assertGone(t, server.Spec{Dir: e.Dir, Address: e.Address})
	bystander.assertProcesses(1, 2)
}
