package haproxy

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
	"github.com/pqlab/pqlab/scenarios"
)

func (r *rig) dial(config *tls.Config) *tls.Conn {
	r.t.Helper()
	config.ServerName, config.InsecureSkipVerify = builders.ServerName, true
	conn, err := tls.Dial("tcp", r.Target.Address, config)
	must(r.t, err)
	r.t.Cleanup(func() { _ = conn.Close() })
	must(r.t, conn.SetDeadline(time.Now().Add(server.Patience)))
	return conn
}

// visit makes one request with crypto/tls, and so takes any ticket.
func (r *rig) visit(config *tls.Config) tls.ConnectionState {
	r.t.Helper()
	conn := r.dial(config)
	defer conn.Close()
	if conn.ConnectionState().NegotiatedProtocol == "" {
		_, err := io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
		must(r.t, err)
		_, err = io.ReadAll(conn)
		must(r.t, err)
	}
	return conn.ConnectionState()
}

func TestSettingsTakeEffect(t *testing.T) {
	spec := newSpec(t, "B")
	derive(spec, "B", "B", func(arm *server.Arm) {
		arm.Groups, arm.RawGroups, arm.Reuseport, arm.HTTP2 = nil, "auto", false, true
		arm.Protocols, arm.Ciphers = []string{scenarios.TLS12, scenarios.TLS13}, "ECDHE-ECDSA-CHACHA20-POLY1305"
		arm.ShutdownTimeout = 300 * time.Millisecond
	})
	r := startRig(t, spec)
	if got := r.visit(&tls.Config{MaxVersion: tls.VersionTLS12}).CipherSuite; got != tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256 {
		t.Errorf("TLS 1.2 got %s", tls.CipherSuiteName(got))
	}
	if got := r.visit(&tls.Config{NextProtos: []string{"h2"}}).NegotiatedProtocol; got != "h2" {
		t.Errorf("ALPN gave %q", got)
	}
	// Only the time-out lets the old worker leave this request, and only auto
	// lets the old binary take this config.
	_, err := io.WriteString(r.dial(&tls.Config{}), "GET /")
	must(t, err)
	r.do(scenarios.Step{Kind: scenarios.Wait}, onB())
	r.do(swapTo("A", "B"), want{outcome: scenarios.OK, build: "ossl30", config: "B", group: classical})
	r.do(swapTo("A", "A"), onA())
	if conn, err := tls.Dial("tcp", r.Target.Address, &tls.Config{MaxVersion: tls.VersionTLS12, InsecureSkipVerify: true}); err == nil {
		_ = conn.Close()
		t.Error("an arm without protocols took TLS 1.2")
	}
}

func TestSessionsResumeAsTheArmSaysAndAreLoggedSo(t *testing.T) {
	for name, c := range map[string]struct {
		change           func(*server.Arm)
		before, reloaded bool
	}{
		"neither":    {func(*server.Arm) {}, false, false},
		"cache":      {func(a *server.Arm) { a.SessionCache = true }, true, false},
		"tickets":    {func(a *server.Arm) { a.Tickets, a.Workers = true, 4 }, true, false},
		"ticket key": {func(a *server.Arm) { a.Tickets, a.TicketKey = true, true }, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			spec := newSpec(t, "B")
			derive(spec, "B", "B", c.change)
			r := startRig(t, spec)
			returning, resumed := &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(1)}, 0
			revisit := func(want bool) {
				t.Helper()
				if got := r.visit(returning).DidResume; got != want {
					t.Errorf("resumed = %v", got)
				} else if got {
					resumed++
				}
			}
			revisit(false)
			for range 8 {
				revisit(c.before)
			}
			r.do(scenarios.Step{Kind: scenarios.Reload}, onB())
			revisit(c.reloaded)
			keys, err := os.ReadFile(r.Path(server.KeysDir, ticketFile))
			must(t, err)
			dst, _, logged := r.collect()
			for a, count := range logged {
				if a.Resumed {
					resumed -= count
				}
			}
			if resumed != 0 {
				t.Errorf("the log differs on %d resumptions: %v", resumed, logged)
			}
			files, err := os.ReadDir(dst)
			must(t, err)
			for _, file := range files {
				data, err := os.ReadFile(filepath.Join(dst, file.Name()))
				must(t, err)
				if strings.Contains(string(data), string(keys[:40])) || strings.Contains(string(data), "PRIVATE KEY") {
					t.Errorf("%s holds a key", file.Name())
				}
			}
		})
	}
}

func TestAPostQuantumChainIsServed(t *testing.T) {
	openssl := labtest.OpenSSL(t, "ossl35")
	spec := newSpec(t, "B")
	derive(spec, "B", "B", func(arm *server.Arm) {
		var err error
		arm.Certificate, err = builders.NewChain(t.Context(), "ml-dsa-44", []string{"ml-dsa-65", "ml-dsa-65"}, openssl)
		must(t, err)
	})
	startRig(t, spec).do(scenarios.Step{Kind: scenarios.Wait}, onB())
}

func TestCheckGivesHAProxysComplaintAndLeavesNothing(t *testing.T) {
	spec := newSpec(t, "B")
	derive(spec, "old", "B", func(arm *server.Arm) {
		arm.Build, arm.Binary, arm.SHA256 = "ossl30", spec.Arms["A"].Binary, spec.Arms["A"].SHA256
	})
	derive(spec, "odd", "B", func(arm *server.Arm) { arm.RawGroups = `a' verify "$HOME" \ # b` })
	for arm, want := range map[string]string{"B": "", "old": "unable to set SSL curves list to '" + hybrid, "odd": `list to 'a' verify "$HOME" \ # b'`} {
		spec.Start = arm
		got, err := Check(spec)
		must(t, err)
		if !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("arm %s: got %q, want %q", arm, got, want)
		}
		if _, err := os.Stat(spec.Dir); err == nil {
			t.Errorf("arm %s: the folder is left", arm)
		}
	}
	spec.Start = "old"
	if _, err := Start(t.Context(), spec); err == nil || !strings.Contains(err.Error(), "cannot start: [ALERT]") {
		t.Errorf("Start gave %v", err)
	}
	assertGone(t, spec)
}

func TestABusyPortIsNotShared(t *testing.T) {
	spec := newSpec(t, "A")
	listener, err := net.Listen("tcp", spec.Address)
	must(t, err)
	defer listener.Close()
	if _, err := Start(t.Context(), spec); !errors.Is(err, server.ErrPortBusy) {
		t.Errorf("got %v", err)
	}
}

func TestSortLogKeepsOneCopyOfEachLine(t *testing.T) {
	// Some copies are lost, and worker 8 numbers its requests as worker 7 does.
	const raw = `7 200 X25519 . #7.1
7 200 X25519 r #7.2
7 200 X25519 . #7.1
Proxy pqlab stopped (cumulated conns: FE: 3, BE: 0).
[CLIENT] (7) : SSL handshake failure - #7.3
8 200 X25519 . #8.2
[CLIENT] (7) : SSL handshake failure - #7.3
`
	var access, failures strings.Builder
	must(t, sortLog(&access, &failures, strings.NewReader(raw)))
	if access.String() != "7 200 X25519 .\n7 200 X25519 r\n8 200 X25519 .\n" || failures.String() != "[CLIENT] (7) : SSL handshake failure -\n" {
		t.Errorf("got\n%s\nand\n%s", &access, &failures)
	}
}

func TestTheLogCostsTheSameWithAnyNumberOfThreads(t *testing.T) {
	for _, threads := range []int{1, 2, 8} {
		config, err := render(server.Site{}, scenarios.Arm{Workers: threads})
		must(t, err)
		if n := strings.Count(string(config), "log fd@"); n != logCopies {
			t.Errorf("%d threads write each line %d times", threads, n)
		}
	}
}

func TestAFailedHandshakeIsInTheErrorLogAlone(t *testing.T) {
	r := startRig(t, newSpec(t, "A"))
	if conn, err := tls.Dial("tcp", r.Target.Address, &tls.Config{CurvePreferences: []tls.CurveID{tls.X25519MLKEM768}, InsecureSkipVerify: true}); err == nil {
		_ = conn.Close()
		t.Fatal("the handshake succeeded")
	}
	dst, _, logged := r.collect()
	text, err := os.ReadFile(filepath.Join(dst, results.ErrorLogFile))
	must(t, err)
	if len(logged) > 0 || strings.Count(string(text), "SSL handshake failure") != 1 {
		t.Errorf("the access log has %v, and the error log\n%s", logged, text)
	}
}

// errandVariable makes the test binary an agent that swaps and then exits
// without stopping its server.
const errandVariable = "PQLAB_TEST_ERRAND"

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
	s, err := Start(context.Background(), server.Spec{Dir: e.Dir, Address: e.Address, Start: "A", Arms: e.Arms})
	if err != nil {
		return err
	}
	if got := s.Do(context.Background(), 1, swapTo("B", "B")); got.Outcome != scenarios.OK || s.Usage(false).Masters != 1 {
		return errors.New(got.Detail)
	}
	return nil
}

func TestHAProxyDiesWithItsAgent(t *testing.T) {
	spec := newSpec(t, "A")
	self, err := os.Executable()
	must(t, err)
	text, err := json.Marshal(errand{spec.Dir, spec.Address, spec.Arms})
	must(t, err)
	defer func() { must(t, server.Reap(spec.Dir)) }()
	cmd := exec.CommandContext(t.Context(), self)
	cmd.Env = []string{errandVariable + "=" + string(text)}
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	eventually(t, "the agent's server to die", func() bool { return len(runningFrom(t, spec.Dir)) == 0 })
}
