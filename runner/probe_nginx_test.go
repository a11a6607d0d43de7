package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
)

// probeNginx starts nginx with one server for each text, and returns its address.
// nginx inherits the listening socket, so no other program can have the port.
func probeNginx(t *testing.T, binary string, certificate builders.Certificate, servers ...string) (address, trust string) {
	t.Helper()
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IP{127, 0, 0, 1}})
	must(t, err)
	defer listener.Close()
	socket, err := listener.File()
	must(t, err)
	defer socket.Close()
	dir, address := t.TempDir(), listener.Addr().String()
	config := "daemon off; master_process off; pid pid; events {} http { access_log off; ssl_certificate chain; ssl_certificate_key key;\n"
	for _, server := range servers {
		config += fmt.Sprintf("server { listen %s ssl; %s }\n", address, server)
	}
	for name, text := range map[string][]byte{
		"conf": []byte(config + "}"), "chain": certificate.ChainPEM, "key": certificate.KeyPEM, "root": certificate.RootPEM,
	} {
		must(t, os.WriteFile(filepath.Join(dir, name), text, 0o600))
	}
	nginx := exec.Command(binary, "-p", dir, "-c", "conf", "-e", "stderr")
	nginx.Env, nginx.ExtraFiles, nginx.Stderr = []string{"NGINX=3;", "OPENSSL_CONF=" + os.DevNull}, []*os.File{socket}, t.Output()
	must(t, nginx.Start())
	t.Cleanup(func() {
		_ = nginx.Process.Kill()
		_ = nginx.Wait()
	})
	return address, "--ca=" + filepath.Join(dir, "root")
}

func TestProbeAgainstNginx(t *testing.T) {
	builds := labtest.Builds(t)
	certificate, err := builders.NewChain(t.Context(), "ecdsa-p256", []string{"ecdsa-p256", "ecdsa-p256"}, "")
	must(t, err)
	const flat = "ssl_ecdh_curve X25519MLKEM768:X25519:prime256v1;"
	sni, expect := "--sni="+builders.ServerName, "--expect="+probeHybrid
	for _, c := range []struct {
		name, build, config string
		// answers are those to the clients in their order, with H for the hybrid.
		answers, says string
	}{
		{"OpenSSL30", "ossl30", "", "X25519 X25519 X25519 X25519 X25519 P-256 refused", "stragglers"},
		{"AFlatList", "ossl35", flat, "H X25519 X25519 X25519 H P-256 refused", "stays classical"},
		{"Auto", "ossl35", "ssl_ecdh_curve auto;", "H X25519 X25519 H+ H P-256 refused", "ECDSA P-256, chain of 2"},
		{"OnlyP256", "ossl35", "ssl_ecdh_curve prime256v1;", "P-256+ P-256+ P-256 P-256+ P-256+ P-256 refused", "(P-256)"},
		{"OnlyTLS12", "ossl35", "ssl_protocols TLSv1.2;", "X25519 X25519 X25519 refused X25519 P-256 refused", "TLS 1.3 is off"},
		{"OnlyTLS13", "ossl35", flat + "ssl_protocols TLSv1.3;", "H X25519 refused X25519 H P-256 refused", "refused (alert: protocol version"},
		{"OnlyTheHybrid", "ossl35", "ssl_ecdh_curve X25519MLKEM768; ssl_protocols TLSv1.3;", "H refused refused H+ H refused refused", "1 of 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			address, trust := probeNginx(t, builds[c.build].Binary, certificate, c.config)
			host := probedJSON(t, 0, trust, sni, address).Hosts[0]
			if got, want := probeAnswers(host), strings.ReplaceAll(c.answers, "H", probeHybrid); got != want {
				t.Errorf("got %s, want %s", got, want)
			}
			status := exitMismatch
			if c.answers[0] == 'H' {
				status = 0
				if b := host.Handshakes[0].Bytes; b.ServerHello != 1210 || b.ClientHello < 1216 || b.Sent <= b.ClientHello || b.Received < 1210+host.Certificates[0].ChainBytes {
					t.Errorf("the hybrid's sizes are %+v", b)
				}
			}
			probeSays(t, probed(t, status, trust, sni, expect, address), c.says)
		})
	}
	t.Run("ASecondName", func(t *testing.T) {
		address, trust := probeNginx(t, builds["ossl35"].Binary, certificate, flat+"ssl_reject_handshake on;", "server_name "+builders.ServerName+";")
		probeSays(t, probed(t, 3, trust, expect, address), "unrecognized name", "--sni")
		if got := probeAnswers(probedJSON(t, 0, trust, sni, address).Hosts[0]); got != probeHybrid+" X25519 X25519 X25519 "+probeHybrid+" P-256 refused" {
			t.Errorf("got %s, not the default server's groups", got)
		}
	})
	t.Run("AGroupThatBrowsersLack", func(t *testing.T) {
		address, trust := probeNginx(t, builds["ossl35"].Binary, certificate, "ssl_ecdh_curve SecP256r1MLKEM768:MLKEM1024:prime256v1;")
		probeSays(t, probed(t, 0, trust, sni, "--expect=SecP256r1MLKEM768", address), "SecP256r1MLKEM768 for a client of that group: 1 of 1")
		probed(t, 0, trust, sni, "--expect=MLKEM1024", address)
		probed(t, exitMismatch, trust, sni, "--expect=SecP384r1MLKEM1024", address)
		probed(t, exitMismatch, trust, sni, expect, address)

		address, trust = probeNginx(t, builds["ossl35"].Binary, certificate, "ssl_ecdh_curve MLKEM1024; ssl_protocols TLSv1.3;")
		probeSays(t, probed(t, 3, trust, sni, "--expect=MLKEM1024", address), "checks no signature")
		probed(t, 0, "--insecure", sni, "--expect=MLKEM1024", address)
	})
	t.Run("TwoCertificates", func(t *testing.T) {
		rsa, err := builders.NewCertificate("rsa-2048")
		must(t, err)
		both := filepath.Join(t.TempDir(), "rsa.pem")
		must(t, os.WriteFile(both, append(rsa.ChainPEM, rsa.KeyPEM...), 0o600))
		// By the client's order, crypto/tls would get the RSA certificate too.
		two := fmt.Sprintf("ssl_prefer_server_ciphers on; ssl_certificate chain; ssl_certificate_key key; ssl_certificate %q; ssl_certificate_key %[1]q;", both)
		address, trust := probeNginx(t, builds["ossl35"].Binary, certificate, flat+two+"ssl_protocols TLSv1.3;")
		host := probedJSON(t, 0, trust, sni, address).Hosts[0]
		if last := host.Handshakes[len(host.Handshakes)-1]; len(host.Certificates) != 2 || host.Certificates[1].Key != "RSA-2048" || last.Certificate != host.Certificates[1].SHA256 {
			t.Errorf("%s got %s of %+v", last.Client, last.Certificate, host.Certificates)
		}
		address, trust = probeNginx(t, builds["ossl35"].Binary, certificate, flat+two+"ssl_ciphers ECDHE-ECDSA-AES128-GCM-SHA256:ECDHE-RSA-AES128-GCM-SHA256;")
		probeSays(t, probed(t, 0, trust, sni, address), "given to pq-browser, classical, tls1.2, no-share, split-hello, nist-only\n", "given to rsa-only\n    NOT verified")
	})
	for name, kinds := range map[string][]string{"AnMLDSALeaf": {"ml-dsa-65"}, "AnMLDSAIssuer": {"ecdsa-p256", "ml-dsa-65"}} {
		t.Run(name, func(t *testing.T) {
			certificate, err := builders.NewChain(t.Context(), kinds[0], kinds[1:], labtest.OpenSSL(t, "ossl35"))
			must(t, err)
			address, trust := probeNginx(t, builds["ossl35"].Binary, certificate, flat)
			probeSays(t, probed(t, 3, trust, sni, expect, address), "ML-DSA-65, which pqlab cannot verify", "unverified: ")
		})
	}
}
