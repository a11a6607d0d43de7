package servertest

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/runner/internal/agent/heldconn"
	"github.com/pqlab/pqlab/runner/internal/agent/load"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
	"github.com/pqlab/pqlab/runner/internal/tls/survey"
	"github.com/pqlab/pqlab/scenarios"
)

// checkGroup makes a handshake that stays out of the access log, and returns its group.
func (r *Rig) checkGroup() string {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), server.WaitLimit)
	defer cancel()
	reply, err := load.Check(ctx, r.Target, server.CheckPath)
	Must(r.t, err)
	return reply.Group
}

// An OpenSSL config that allows one cipher suite shows who reads it.
func (s Subject) opensslConfig(t *testing.T) {
	r := s.Start(t, s.Spec(t, "A"))
	const only = "openssl_conf = a\n[a]\nssl_conf = b\n[b]\nsystem_default = c\n[c]\nCiphersuites = TLS_CHACHA20_POLY1305_SHA256\n"
	Must(t, os.WriteFile(r.Path("openssl.cnf"), []byte(only), 0o600))
	r.Step(Swap("B", "B"), OnB(s.Signals.Swap))
	if suite := r.Visit(&tls.Config{}).CipherSuite; suite != tls.TLS_CHACHA20_POLY1305_SHA256 {
		t.Errorf("negotiated %s", tls.CipherSuiteName(suite))
	}
}

func (s Subject) autoGroups(t *testing.T) {
	spec := s.Spec(t, "A")
	Derive(spec, "B", "B", func(arm *server.Arm) { arm.Groups, arm.RawGroups = nil, "auto" })
	r := s.Start(t, spec)
	r.Step(Swap("B", "B"), OnB(s.Signals.Swap))
	r.Step(Swap("A", "B"), OnA(s.Signals.Swap).Classical("B"))
}

func (s Subject) settings(t *testing.T) {
	spec := s.Spec(t, "B")
	Derive(spec, "B", "B", func(arm *server.Arm) {
		arm.Protocols, arm.Ciphers = []string{scenarios.TLS12, scenarios.TLS13}, "ECDHE-ECDSA-CHACHA20-POLY1305"
		arm.Tickets, arm.TicketKey, arm.SessionCache, arm.HTTP2, arm.ShutdownTimeout = true, true, true, true, time.Second
	})
	r := s.Start(t, spec)
	if got := r.Visit(&tls.Config{MaxVersion: tls.VersionTLS12}).CipherSuite; got != tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256 {
		t.Errorf("TLS 1.2 got %s", tls.CipherSuiteName(got))
	}
	if got := r.Visit(&tls.Config{NextProtos: []string{"h2"}}).NegotiatedProtocol; got != "h2" {
		t.Errorf("ALPN gave %q", got)
	}
	returning := &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(1)}
	r.Visit(returning)
	r.Step(Swap("B", "B"), OnB(s.Signals.Swap))
	if !r.Visit(returning).DidResume {
		t.Error("the ticket key did not carry the session over the swap")
	}
	r.Step(Swap("A", "A"), OnA(s.Signals.Swap))
	if _, err := r.Dial(&tls.Config{MaxVersion: tls.VersionTLS12}); err == nil {
		t.Error("an arm without protocols took TLS 1.2")
	}
	r.Finish()
}

// The client sends shares for both groups, the hybrid's first.
func (s Subject) groupOrder(t *testing.T) {
	spec := s.Spec(t, "B")
	for name, prefer := range map[string]bool{"B": false, "Bc": true} {
		Derive(spec, name, name, func(arm *server.Arm) { arm.Groups, arm.PreferServerOrder = []string{Classical, Hybrid}, &prefer })
	}
	r := s.Start(t, spec)
	r.Step(Reload("Bc"), OnB(s.Signals.Reload).Classical("Bc"))
	r.Step(Reload("B"), OnB(s.Signals.Reload))
}

func (s Subject) survey(t *testing.T) {
	spec := s.Spec(t, "B")
	Derive(spec, "B", "B", func(arm *server.Arm) {
		var err error
		arm.Groups = []string{Hybrid, "MLKEM1024", "X448", "P-521"}
		arm.Certificate, err = builders.NewCertificate("rsa-2048")
		Must(t, err)
	})
	r := s.Start(t, spec)
	answers, err := survey.Take(t.Context(), []survey.Site{{Address: r.Target.Address, Name: r.Target.ServerName}}, time.Minute)
	Must(t, err)
	var served []string
	for _, a := range answers {
		if !a.Refused {
			served = append(served, a.Client+"="+a.Group+a.Error)
		}
	}
	const want = "pq-browser=H classical=P-521 no-share=H split-hello=H rsa-only=P-521 P-521=P-521 X448=X448 H=H MLKEM1024=MLKEM1024"
	if got := strings.ReplaceAll(strings.Join(served, " "), Hybrid, "H"); got != want {
		t.Errorf("served %s, want %s", got, want)
	}
}

func (s Subject) onlyTLS12(t *testing.T) {
	spec := s.Spec(t, "A")
	Derive(spec, "A", "A", func(arm *server.Arm) { arm.Protocols = []string{scenarios.TLS12} })
	s.Start(t, spec).Step(Reload("A"), OnA(s.Signals.Reload))
	client, err := heldconn.NewClient(spec.Address, scenarios.Client{})
	Must(t, err)
	if _, err := client.Open(t.Context(), 3, scenarios.StageIdle); err == nil || !strings.Contains(err.Error(), scenarios.TLS13) {
		t.Errorf("holding connections to it gave %v", err)
	}
}

func (s Subject) resumption(t *testing.T) {
	for name, c := range map[string]struct {
		change           func(*server.Arm)
		before, reloaded bool
	}{
		"neither":    {func(*server.Arm) {}, false, false},
		"cache":      {func(a *server.Arm) { a.SessionCache = true }, true, s.CacheSurvivesReload},
		"tickets":    {func(a *server.Arm) { a.Tickets, a.Workers = true, 4 }, true, false},
		"ticket key": {func(a *server.Arm) { a.Tickets, a.TicketKey = true, true }, true, true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			spec := s.Spec(t, "B")
			Derive(spec, "B", "B", c.change)
			r := s.Start(t, spec)
			returning, resumed := &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(1)}, 0
			revisit := func(want bool) {
				t.Helper()
				if got := r.Visit(returning).DidResume; got != want {
					t.Errorf("resumed = %v", got)
				} else if got {
					resumed++
				}
			}
			revisit(false)
			for range 8 {
				revisit(c.before)
			}
			r.Step(Reload(""), OnB(s.Signals.Reload))
			revisit(c.reloaded)
			logged := r.Finish().Logged
			for a, count := range logged {
				if a.Resumed {
					resumed -= count
				}
			}
			if resumed != 0 {
				t.Errorf("the log differs on %d resumptions: %v", resumed, logged)
			}
		})
	}
}

func (s Subject) postQuantumChain(t *testing.T) {
	openssl := labtest.OpenSSL(t, "ossl35")
	spec := s.Spec(t, "B")
	Derive(spec, "B", "B", func(arm *server.Arm) {
		var err error
		arm.Certificate, err = builders.NewChain(t.Context(), "ml-dsa-44", []string{"ml-dsa-65", "ml-dsa-65"}, openssl)
		Must(t, err)
	})
	s.Start(t, spec).Step(scenarios.Step{Kind: scenarios.Wait}, OnB(""))
}

func (s Subject) serverClosesFirst(t *testing.T) {
	conn := s.Start(t, s.Spec(t, "B")).Send("GET / HTTP/1.1\r\nHost: lab\r\nConnection: close\r\n\r\n")
	response, err := io.ReadAll(conn)
	Must(t, err)
	if !strings.HasSuffix(string(response), "\r\n\r\nok\n") {
		t.Errorf("response: %q", response)
	}
	if _, err := conn.NetConn().Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Errorf("after the response: %v, want the server's FIN", err)
	}
}
