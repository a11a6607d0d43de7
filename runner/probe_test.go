package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pqlab/pqlab/runner/internal/tls/probe"
)

const (
	probeHybrid  = "X25519MLKEM768"
	exitMismatch = probe.ExitMismatch
)

// probed is one run of pqlab probe, whose time-out no loaded machine reaches.
func probed(t *testing.T, status int, args ...string) string {
	t.Helper()
	var out bytes.Buffer
	if got := run(t.Context(), append([]string{"probe", "--timeout=1m"}, args...), &out, &out); got != status {
		t.Errorf("probe %v: exit status %d, want %d", args, got, status)
	}
	t.Logf("probe %v\n%s", args, &out)
	return out.String()
}

func probedJSON(t *testing.T, status int, args ...string) (r probe.Report) {
	t.Helper()
	if err := json.Unmarshal([]byte(probed(t, status, append(args, "--json")...)), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

func probeSays(t *testing.T, out string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(out, part) {
			t.Errorf("the output lacks %q", part)
		}
	}
}

// probeAnswers gives each handshake's group, with a + for a retry, or its outcome.
func probeAnswers(host probe.Host) string {
	var answers []string
	for _, h := range host.Handshakes {
		answer := cmp.Or(h.Group, string(h.Outcome))
		if h.Retry {
			answer += "+"
		}
		answers = append(answers, answer)
	}
	return strings.Join(answers, " ")
}

// probeIdentity makes a self-signed certificate for loopback, and the flag that trusts it.
func probeIdentity(t *testing.T, change func(*x509.Certificate)) (config *tls.Config, trust string) {
	t.Helper()
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: "probed"}, IPAddresses: []net.IP{{127, 0, 0, 1}, net.IPv6loopback},
		NotBefore: time.Now().Add(-48 * time.Hour), NotAfter: time.Now().Add(time.Hour),
	}
	if change != nil {
		change(template)
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	file := filepath.Join(t.TempDir(), "ca.pem")
	must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), 0o600))
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}}, "--ca=" + file
}

func probeServer(t *testing.T, address string, handle func(net.Conn)) string {
	t.Helper()
	listener, err := net.Listen("tcp", address)
	if err != nil && strings.HasPrefix(address, "[") {
		t.Skipf("no IPv6 on loopback: %v", err)
	}
	must(t, err)
	var all sync.WaitGroup
	all.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			all.Go(func() {
				defer conn.Close()
				handle(conn)
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		all.Wait()
	})
	return listener.Addr().String()
}

// probeTLS serves with each config in turn, and fails the test on any application data.
func probeTLS(t *testing.T, configs ...*tls.Config) func(net.Conn) {
	var turn atomic.Int32
	return func(conn net.Conn) {
		if data, _ := io.ReadAll(tls.Server(conn, configs[int(turn.Add(1)-1)%len(configs)])); len(data) > 0 {
			t.Errorf("the probe sent %q", data)
		}
	}
}

func probeClassical(config *tls.Config) *tls.Config {
	config = config.Clone()
	config.CurvePreferences = []tls.CurveID{tls.X25519}
	return config
}

const probeAnyPort = "127.0.0.1:0"

func TestProbeNamesAFleetsStragglersInOrder(t *testing.T) {
	config, trust := probeIdentity(t, nil)
	good, old := probeServer(t, probeAnyPort, probeTLS(t, config)), probeServer(t, probeAnyPort, probeTLS(t, probeClassical(config)))
	dead := probeServer(t, probeAnyPort, func(net.Conn) {})

	probeSays(t, probed(t, 0, trust, old, "https://"+good+"/path"), "post-quantum for the PQ browser: 1 of 2; stragglers: "+old+" (X25519)\n")
	probed(t, 0, trust, "--expect=0x11ec", good)
	probed(t, 1, trust, "--expect=x25519", good)
	probeSays(t, probed(t, 1, trust, "--expect=mlkem1024", good), "expected MLKEM1024, but a client of that group got refused")
	probeSays(t, probed(t, 3, trust, "--expect="+probeHybrid, good, dead), "1 of 2; unreachable: "+dead)

	fleet := append(slices.Repeat([]string{good}, 20), dead, old)
	r := probedJSON(t, 1, append([]string{trust, "--count=1", "--expect=" + probeHybrid}, fleet...)...)
	if !slices.EqualFunc(r.Hosts, fleet, func(h probe.Host, target string) bool { return h.Target == target }) || !slices.Equal(r.Stragglers, []string{old}) {
		t.Errorf("hosts are out of order, or the stragglers are wrong: %v", r.Stragglers)
	}
	for _, h := range r.Hosts[0].Handshakes {
		if h.Client == "rsa-only" {
			continue // The server has no such certificate.
		}
		if h.Verified == (h.Client == "no-share") || h.Certificate != r.Hosts[0].Certificates[0].SHA256 {
			t.Errorf("%s: verified %v, with certificate %s", h.Client, h.Verified, h.Certificate)
		}
	}
}

func TestProbeSeesAServerInMidSwap(t *testing.T) {
	config, trust := probeIdentity(t, nil)
	mixed := probeServer(t, probeAnyPort, probeTLS(t, config, config, probeClassical(config)))
	probeSays(t, probed(t, 1, trust, "--expect="+probeHybrid, mixed), "X25519MLKEM768 in 4 of 5 and X25519 in 1 of 5", "differs from one connection")
}

func TestProbeSeesAPathThatDropsLargeHellos(t *testing.T) {
	config, trust := probeIdentity(t, nil)
	config.GetConfigForClient = func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if slices.Contains(hello.SupportedCurves, tls.X25519MLKEM768) {
			hello.Conn.Close()
		}
		return nil, nil
	}
	probeSays(t, probed(t, 1, trust, "--expect="+probeHybrid, probeServer(t, probeAnyPort, probeTLS(t, config))), "got refused", "two packets")
}

func TestProbeSeesAServerThatReadsTheHelloOnce(t *testing.T) {
	config, trust := probeIdentity(t, nil)
	address := probeServer(t, probeAnyPort, func(conn net.Conn) {
		hello := make([]byte, 1<<14)
		if n, _ := conn.Read(hello); n == 5+int(hello[3])<<8+int(hello[4]) {
			probeTLS(t, config)(replayed{conn, io.MultiReader(bytes.NewReader(hello[:n]), conn)})
		}
	})
	// On a busy machine the server may wake only when both segments are there.
	eventually(t, "the probe notes it", func() bool { return strings.Contains(probed(t, 0, trust, address), "a ClientHello in two segments") })
}

type replayed struct {
	net.Conn
	from io.Reader
}

func (r replayed) Read(p []byte) (int, error) { return r.from.Read(p) }

func TestProbeReachesIPv6(t *testing.T) {
	config, trust := probeIdentity(t, nil)
	probed(t, 0, trust, "--expect="+probeHybrid, probeServer(t, "[::1]:0", probeTLS(t, config)))
}

func TestProbeVerifiesCertificates(t *testing.T) {
	for want, change := range map[string]func(*x509.Certificate){
		"it expired on": func(c *x509.Certificate) { c.NotAfter = time.Now().Add(-time.Hour) },
		"with --sni":    func(c *x509.Certificate) { c.IPAddresses, c.DNSNames = nil, []string{"other.test"} },
		"not trusted":   nil,
	} {
		config, trust := probeIdentity(t, change)
		if change == nil {
			_, trust = probeIdentity(t, nil)
		}
		address := probeServer(t, probeAnyPort, probeTLS(t, config))
		out := probed(t, 3, trust, "--expect="+probeHybrid, address)
		probeSays(t, out, want, "0 of 1; unverified: "+address)
		if strings.Contains(out, "yes\n") {
			t.Error("a handshake is shown as verified")
		}
		probed(t, 1, trust, "--expect=P-256", address)
		probeSays(t, probed(t, 0, "--insecure", address), "NOT verified: --insecure")
	}
}

func TestProbeDoesNotTrustACertificateWithoutItsKey(t *testing.T) {
	config, trust := probeIdentity(t, nil)
	other, _ := probeIdentity(t, nil)
	config.Certificates[0].PrivateKey = other.Certificates[0].PrivateKey
	host := probedJSON(t, 3, trust, "--expect="+probeHybrid, probeServer(t, probeAnyPort, probeTLS(t, config))).Hosts[0]
	if slices.ContainsFunc(host.Handshakes, func(h probe.Handshake) bool { return h.Verified }) || host.PostQuantum {
		t.Error("the host passes")
	}
}

func TestProbeKeepsAServersTextAsText(t *testing.T) {
	config, trust := probeIdentity(t, func(c *x509.Certificate) {
		c.Subject.CommonName, c.DNSNames = "a\x1b[2J\nb\u009b\u202e", []string{"c\x1b.test"}
	})
	address := probeServer(t, probeAnyPort, probeTLS(t, config))
	out := probed(t, 3, trust, "--sni=d.test", address) + probed(t, 3, trust, "--sni=d.test", "--json", address)
	if strings.ContainsAny(out, "\x1b\u009b\u202e") || strings.Contains(out, "\nb") {
		t.Errorf("control characters got through: %q", out)
	}
	probeSays(t, out, `a\x1b[2J\nb`)
}

func TestProbeExplainsAPortWithoutTLS(t *testing.T) {
	silent := probeServer(t, probeAnyPort, func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
	probeSays(t, probed(t, 3, "--timeout=100ms", "--count=50", silent), "in 100ms")
	plain := probeServer(t, probeAnyPort, func(conn net.Conn) {
		fmt.Fprint(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
		_, _ = io.Copy(io.Discard, conn)
	})
	probeSays(t, probed(t, 3, "--expect=X25519", plain), `not TLS: it begins "HTTP/"`)
}

func TestProbeStopsWhenInterrupted(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	silent := probeServer(t, probeAnyPort, func(conn net.Conn) {
		interrupt()
		_, _ = io.Copy(io.Discard, conn)
	})
	var out bytes.Buffer
	if got := run(ctx, []string{"probe", "--timeout=1h", silent}, &out, io.Discard); got != exitInterrupted || out.Len() > 0 {
		t.Errorf("exit status %d, with output %q", got, &out)
	}
}

func TestProbeRefusesBadUsageBeforeConnecting(t *testing.T) {
	address := probeServer(t, probeAnyPort, func(net.Conn) { t.Error("the probe connected") })
	empty := filepath.Join(t.TempDir(), "empty")
	must(t, os.WriteFile(empty, nil, 0o600))
	for _, args := range [][]string{
		{"--expect=kyber"}, {"--expect", ""}, {"--sni", ""}, {"--sni=a b"}, {"--ca", ""}, {"--ca", empty}, {"--ca", empty, "--insecure"},
		{"--count=0"}, {"--count=51"}, {"--timeout=0s"}, {"http://" + address},
	} {
		probed(t, exitUsage, append(args, address)...)
	}
	probed(t, exitUsage)
	t.Setenv("GODEBUG", "tlsmlkem=0")
	probeSays(t, probed(t, exitUsage, address), "GODEBUG=tlsmlkem=0", probeHybrid)
}
