package nginx

import (
	"crypto/tls"
	"io"
	"net/netip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/scenarios"
)

// Results are compared across versions of pqlab, so this text must not drift.
const plainConfig = `worker_processes 1;
worker_rlimit_nofile 1024;
pid nginx.pid;
error_log error.log notice;
env OPENSSL_CONF;

events {
    worker_connections 16384;
}

http {
    log_format pqlab '$pid $status $ssl_curve $ssl_session_reused';
    access_log access.log pqlab buffer=64k;
    default_type text/plain;
    keepalive_requests 1000000000;

    server {
        listen 127.0.0.1:8443 ssl backlog=16384;
        ssl_protocols TLSv1.3;
        ssl_ecdh_curve "auto";
        ssl_certificate keys/41.crt;
        ssl_certificate_key keys/41.key;
        ssl_session_cache off;
        ssl_session_tickets off;
        add_header X-Worker-Pid $pid always;

        location / {
            return 200 "ok\n";
        }

        location = /check {
            access_log off;
            return 200 "41";
        }
    }
}
`

func TestAnArmWithoutSettingsGetsThePlainConfig(t *testing.T) {
	text, err := dialect{}.render(server.Site{Address: netip.MustParseAddrPort("127.0.0.1:8443"), Descriptors: 1024}, scenarios.Arm{Name: "A"})
	must(t, err)
	if string(text) != plainConfig {
		t.Errorf("got\n%s", text)
	}
}

// visit makes one request with crypto/tls, and so takes any ticket.
func (r *rig) visit(config *tls.Config) tls.ConnectionState {
	r.t.Helper()
	config.ServerName, config.InsecureSkipVerify = builders.ServerName, true
	conn, err := tls.Dial("tcp", r.Target.Address, config)
	must(r.t, err)
	defer conn.Close()
	must(r.t, conn.SetDeadline(time.Now().Add(server.Patience)))
	if conn.ConnectionState().NegotiatedProtocol == "" {
		_, err = io.WriteString(conn, "GET / HTTP/1.0\r\n\r\n")
		must(r.t, err)
		_, err = io.ReadAll(conn)
		must(r.t, err)
	}
	return conn.ConnectionState()
}

func TestSettingsTakeEffect(t *testing.T) {
	arms := studyArms(t)
	arm := arms["B"]
	arm.Protocols, arm.Ciphers = []string{scenarios.TLS12, scenarios.TLS13}, "ECDHE-ECDSA-CHACHA20-POLY1305"
	arm.Tickets, arm.TicketKey, arm.SessionCache, arm.HTTP2, arm.ShutdownTimeout = true, true, true, true, time.Second
	arms["B"] = arm
	r := startRig(t, newSpec(t, arms, "B"))
	if got := r.visit(&tls.Config{MaxVersion: tls.VersionTLS12}).CipherSuite; got != tls.TLS_ECDHE_ECDSA_WITH_CHACHA20_POLY1305_SHA256 {
		t.Errorf("TLS 1.2 got %s", tls.CipherSuiteName(got))
	}
	if got := r.visit(&tls.Config{NextProtos: []string{"h2"}}).NegotiatedProtocol; got != "h2" {
		t.Errorf("ALPN gave %q", got)
	}
	returning := &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(1)}
	r.visit(returning)
	r.do(swapTo("B", "B"), onB(scenarios.OK, "USR2 WINCH QUIT"))
	if !r.visit(returning).DidResume {
		t.Error("the ticket key did not carry the session over the swap")
	}
	key, err := os.ReadFile(r.Path(server.KeysDir, ticketFile))
	must(t, err)
	must(t, r.Stop())
	dst := t.TempDir()
	_, err = r.Collect(dst)
	must(t, err)
	files, err := os.ReadDir(dst)
	must(t, err)
	for _, file := range files {
		data, err := os.ReadFile(filepath.Join(dst, file.Name()))
		must(t, err)
		if strings.Contains(string(data), string(key)) {
			t.Errorf("%s holds the ticket key", file.Name())
		}
	}
}

func TestTheDefaultServersGroupsRuleANamedOne(t *testing.T) {
	arms := studyArms(t)
	for name, named := range map[string]string{"Bc": hybrid + ":" + classical, "B": classical} {
		arm := arms[name]
		arm.NamedGroups = named
		arms[name] = arm
	}
	r := startRig(t, newSpec(t, arms, "B"))
	r.do(reloadWith("Bc"), want{outcome: scenarios.OK, signals: "HUP", build: "ossl35", config: "Bc", group: classical})
	r.do(reloadWith("B"), onB(scenarios.OK, "HUP"))
}

func TestCheckGivesNginxsComplaintAndLeavesNothing(t *testing.T) {
	arms := studyArms(t)
	old := arms["A"]
	old.Groups = arms["B"].Groups
	arms["A"] = old
	for arm, want := range map[string]string{"B": "", "A": `SSL_CTX_set1_curves_list("X25519MLKEM768:X25519:prime256v1") failed`} {
		spec := newSpec(t, arms, arm)
		got, err := Check(spec)
		must(t, err)
		if !strings.HasPrefix(got, want) || (got == "") != (want == "") {
			t.Errorf("arm %s: got %q, want %q", arm, got, want)
		}
		if _, err := os.Stat(spec.Dir); err == nil {
			t.Errorf("arm %s: the folder is left", arm)
		}
		assertGone(t, spec)
	}
}
