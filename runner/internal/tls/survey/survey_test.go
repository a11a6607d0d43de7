package survey

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

// patience is a time-out that no loaded machine reaches.
const patience = time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// serve gives connections to the handlers in turn, and the rest to the last.
func serve(t *testing.T, handlers ...func(net.Conn)) Site {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	var all sync.WaitGroup
	var turn atomic.Int32
	all.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			all.Go(func() {
				defer conn.Close()
				handlers[min(int(turn.Add(1)), len(handlers))-1](conn)
			})
		}
	})
	t.Cleanup(func() {
		listener.Close()
		all.Wait()
	})
	return Site{Listener: "one", Address: listener.Addr().String(), Name: builders.ServerName}
}

func withKey(t *testing.T, kind string) *tls.Config {
	made, err := builders.NewCertificate(kind)
	must(t, err)
	pair, err := tls.X509KeyPair(made.ChainPEM, made.KeyPEM)
	must(t, err)
	return &tls.Config{Certificates: []tls.Certificate{pair}}
}

func speak(config *tls.Config) func(net.Conn) {
	return func(conn net.Conn) { _, _ = io.ReadAll(tls.Server(conn, config)) }
}

func got(a results.SurveyAnswer) string {
	switch {
	case a.Refused:
		return "refused"
	case a.Error != "":
		return "unknown"
	}
	return a.Group
}

func TestOnlyARepeatedRefusalIsARefusal(t *testing.T) {
	type handlers = []func(net.Conn)
	good, malformed := speak(withKey(t, "ecdsa-p256")), withKey(t, "ecdsa-p256")
	malformed.Certificates[0].Certificate = [][]byte{[]byte("no certificate")}
	alert := speak(&tls.Config{CurvePreferences: []tls.CurveID{tls.X25519MLKEM768}})
	closed := func(net.Conn) {}
	silent := func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }
	garbage := func(conn net.Conn) {
		_, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
		silent(conn)
	}
	for name, c := range map[string]struct {
		handlers
		timeout time.Duration
		want    string
	}{
		"served":                  {handlers{good}, patience, "X25519"},
		"alerts":                  {handlers{alert}, patience, "refused"},
		"closed connections":      {handlers{closed}, patience, "refused"},
		"a failure, then served":  {handlers{garbage, garbage, good}, patience, "X25519"},
		"a failure, then refused": {handlers{garbage, alert}, patience, "refused"},
		"refused, then served":    {handlers{closed, good}, patience, "unknown"},
		"refused, then failures":  {handlers{alert, garbage}, patience, "unknown"},
		"time-outs":               {handlers{silent}, 20 * time.Millisecond, "unknown"},
		"a malformed certificate": {handlers{speak(malformed)}, patience, "unknown"},
	} {
		if a, _ := ask(t.Context(), scenarios.ClientClassical, serve(t, c.handlers...), c.timeout); got(a) != c.want {
			t.Errorf("%s: got %+v, want %s", name, a, c.want)
		}
	}
}

func TestEachSiteGetsItsOwnAnswers(t *testing.T) {
	modern, old := withKey(t, "ecdsa-p256"), withKey(t, "rsa-2048")
	modern.MinVersion, modern.CurvePreferences = tls.VersionTLS13, []tls.CurveID{tls.X25519MLKEM768, tls.SecP256r1MLKEM768, tls.CurveP521}
	old.MaxVersion, old.CurvePreferences = tls.VersionTLS12, []tls.CurveID{tls.CurveP384}
	named := serve(t, speak(&tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		return map[string]*tls.Config{builders.ServerName: modern, "": old}[hello.ServerName], nil
	}}))
	answers, err := Take(t.Context(), []Site{named, {Listener: "two", Address: named.Address}}, patience)
	must(t, err)
	servedAt := map[string][]string{}
	for _, a := range answers {
		if at := a.Listener + "/" + a.Name; !a.Refused {
			servedAt[at] = append(servedAt[at], a.Client+"="+got(a))
		}
	}
	for at, want := range map[string]string{
		"one/" + builders.ServerName: "pq-browser=X25519MLKEM768 classical=P-521 no-share=X25519MLKEM768 split-hello=X25519MLKEM768 " +
			"P-521=P-521 X25519MLKEM768=X25519MLKEM768 SecP256r1MLKEM768=SecP256r1MLKEM768",
		"two/": "pq-browser=P-384 classical=P-384 tls1.2=P-384 split-hello=P-384 nist-only=P-384 rsa-only=P-384 P-384=P-384",
	} {
		if !slices.Equal(servedAt[at], strings.Fields(want)) {
			t.Errorf("%s served %v, want %s", at, servedAt[at], want)
		}
	}
}

// writes notes when each write was made.
type writes struct {
	net.Conn
	data []string
	at   []time.Time
}

func (w *writes) Write(p []byte) (int, error) {
	w.data, w.at = append(w.data, string(p)), append(w.at, time.Now())
	return len(p), nil
}

func TestOnlyTheFirstWriteIsSplit(t *testing.T) {
	var w writes
	conn := &splitConn{Conn: &w}
	for _, text := range []string{"hello", "finished"} {
		if n, err := io.WriteString(conn, text); n != len(text) || err != nil {
			t.Errorf("wrote %d bytes of %q: %v", n, text, err)
		}
	}
	if !slices.Equal(w.data, []string{"he", "llo", "finished"}) || w.at[1].Sub(w.at[0]) < splitPause {
		t.Errorf("wrote %q at %v", w.data, w.at)
	}
}

func TestASurveyThatCannotBeTrustedIsAnError(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	sites := []Site{serve(t, func(net.Conn) { interrupt() })}
	if _, err := Take(ctx, sites, patience); !errors.Is(err, context.Canceled) {
		t.Errorf("interrupted: got %v", err)
	}
	t.Setenv("GODEBUG", "tlsmlkem=0")
	if _, err := Take(t.Context(), sites, patience); err == nil || !strings.Contains(err.Error(), "GODEBUG=tlsmlkem=0") {
		t.Errorf("without ML-KEM: got %v", err)
	}
}

func TestASilentListenerIsGivenUpAndOthersAreNot(t *testing.T) {
	var connections atomic.Int32
	broken := serve(t, func(conn net.Conn) {
		connections.Add(1)
		_, _ = io.WriteString(conn, "HTTP/1.1 400 Bad Request\r\n\r\n")
		_, _ = io.Copy(io.Discard, conn)
	})
	good := serve(t, speak(withKey(t, "ecdsa-p256")))
	broken.BrowserOnly, good.BrowserOnly, good.Listener = true, true, "two"
	const names = 100
	answers, err := Take(t.Context(), append(slices.Repeat([]Site{broken}, names), good), patience)
	must(t, err)
	if len(answers) != names+1 || got(answers[names]) != "X25519MLKEM768" || !strings.Contains(answers[names-1].Error, "not TLS") ||
		slices.ContainsFunc(answers[:names], func(a results.SurveyAnswer) bool { return got(a) != "unknown" }) {
		t.Errorf("got %+v", answers)
	}
	if n := connections.Load(); n > (maxSilent+parallelClients)*maxTries {
		t.Errorf("%d connections were made", n)
	}
}
