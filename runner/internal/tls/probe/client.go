package probe

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/pqlab/pqlab/runner/internal/tls/lean"
	"github.com/pqlab/pqlab/runner/internal/tls/tlswatch"
	"github.com/pqlab/pqlab/scenarios"
)

// The clients, by their names in the output.
const (
	browser   = "pq-browser"
	classical = "classical"
	tls12     = "tls1.2"
	// noShare supports the hybrid but sends a share for X25519 only, which
	// crypto/tls cannot do. It is the lean client, and so proves nothing.
	noShare = "no-share"
)

func groupsOf(client string) []tls.CurveID {
	groups := []tls.CurveID{tls.X25519MLKEM768, tls.X25519, tls.CurveP256, tls.CurveP384, tls.CurveP521}
	if client == classical || client == tls12 {
		return groups[1:]
	}
	return groups
}

func configOf(client, sni string) *tls.Config {
	// The chain is verified afterwards, so that a bad one does not hide the group.
	// crypto/tls still checks the server's signature, and no data is ever sent.
	config := &tls.Config{ServerName: sni, InsecureSkipVerify: true, MinVersion: tls.VersionTLS12, CurvePreferences: groupsOf(client)}
	if client == tls12 {
		config.MaxVersion = tls.VersionTLS12
	}
	return config
}

// CheckOffer reads the PQ browser's ClientHello from a pipe, and fails if GODEBUG
// has taken groups out of it: every server would then look classical.
func CheckOffer() error {
	near, far := net.Pipe()
	var offered []tls.CurveID
	go func() {
		defer far.Close()
		_ = tls.Client(far, configOf(browser, "")).Handshake()
	}()
	_ = tls.Server(near, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		offered = hello.SupportedCurves
		return nil, errors.Join(net.ErrClosed, near.Close())
	}}).Handshake()
	near.Close()
	for _, group := range groupsOf(browser) {
		if !slices.Contains(offered, group) {
			return fmt.Errorf("GODEBUG=%s keeps this program from offering %s; run it without tlsmlkem=0 and fips140 in GODEBUG",
				printable(os.Getenv("GODEBUG")), scenarios.GroupName(uint16(group)))
		}
	}
	return nil
}

// handshake makes one handshake, sends nothing after it, and returns the server's chain unverified.
func handshake(ctx context.Context, client string, target Target, sni string, timeout time.Duration) (Handshake, [][]byte) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	h := Handshake{Client: client, Outcome: failed}
	negotiate, err := negotiator(client, sni)
	if err != nil {
		h.Error = err.Error()
		return h, nil
	}
	start := time.Now()
	conn, err := new(net.Dialer).DialContext(ctx, "tcp", target.String())
	if err != nil {
		h.Error = "cannot connect: " + dialFailure(err, timeout)
		return h, nil
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	h.Address, h.ConnectUS = conn.RemoteAddr().String(), time.Since(start).Microseconds()

	watched := tlswatch.Wrap(conn)
	start = time.Now()
	group, chain, err := negotiate(watched)
	took, seen := time.Since(start), watched.Handshake()
	h.Retry = seen.Retry > 0
	if err != nil {
		h.Outcome, h.Error = handshakeFailure(err, timeout)
		return h, nil
	}
	h.Outcome, h.HandshakeUS = connected, took.Microseconds()
	h.Protocol, h.Group = tls.VersionName(seen.Version), scenarios.GroupName(group)
	h.Bytes = Sizes{
		ClientHello: seen.ClientHello, Retry: seen.Retry, SecondClientHello: seen.SecondClientHello,
		ServerHello: seen.ServerHello, Sent: seen.ClientBytes, Received: seen.ServerBytes,
	}
	return h, chain
}

// negotiator does a client's set-up, which is then no part of the handshake's time.
func negotiator(client, sni string) (func(net.Conn) (group uint16, chain [][]byte, err error), error) {
	if client != noShare {
		return func(conn net.Conn) (group uint16, chain [][]byte, err error) {
			secured := tls.Client(conn, configOf(client, sni))
			if err := secured.Handshake(); err != nil {
				return 0, nil, err
			}
			// Without a close_notify, some servers log an error.
			_ = secured.CloseWrite()
			state := secured.ConnectionState()
			for _, certificate := range state.PeerCertificates {
				chain = append(chain, certificate.Raw)
			}
			return uint16(state.CurveID), chain, nil
		}, nil
	}
	config := lean.Config{ServerName: sni, Nameless: sni == "", Shares: []uint16{uint16(tls.X25519)}, KeepChain: true}
	for _, group := range groupsOf(client) {
		config.Groups = append(config.Groups, uint16(group))
	}
	insecure, err := lean.New(config)
	return func(conn net.Conn) (uint16, [][]byte, error) {
		done, err := insecure.Handshake(conn)
		if err != nil {
			return 0, nil, err
		}
		return done.Group(), done.Chain(), nil
	}, err
}

func dialFailure(err error, timeout time.Duration) string {
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		return "the name does not resolve: " + printable(lookup.Err)
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno.Error()
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, os.ErrDeadlineExceeded) {
		return fmt.Sprintf("no answer in %v", timeout)
	}
	return printable(err.Error())
}

func handshakeFailure(err error, timeout time.Duration) (Outcome, string) {
	// lean gives an alert as an AlertError, and crypto/tls as a "remote error".
	if alert, ok := errors.AsType[tls.AlertError](err); ok {
		return refused, alertText(alert)
	}
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return refused, alertText(op.Err)
	}
	if header, ok := errors.AsType[tls.RecordHeaderError](err); ok && header.Conn != nil {
		return failed, fmt.Sprintf("the answer is not TLS: it begins %+q", header.RecordHeader[:])
	}
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return failed, fmt.Sprintf("connected, but no handshake in %v", timeout)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return refused, "the server closed the connection"
	}
	return failed, printable(err.Error())
}

func alertText(alert error) string { return "alert: " + strings.TrimPrefix(alert.Error(), "tls: ") }
