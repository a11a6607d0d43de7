package survey

import (
	"context"
	"fmt"
	"io"
	"net"
)

// Site is one server name on one listener.
type Site struct {
	// Listener names the listener in the answers, and Address is its host:port. Two
	// surveys are compared by Listener, so the address may differ between them.
	Listener, Address string
	// Name goes in the ClientHello, unless it is empty.
	Name string
	// Proxy is set if the listener wants a header of the PROXY protocol.
	Proxy bool
	// BrowserOnly has a survey ask with the PQ browser alone.
	BrowserOnly bool
	// Dial connects to Address. Nil is plain TCP.
	Dial func(ctx context.Context, address string) (net.Conn, error)
}

// Open makes a connection on which the client speaks next.
func (s Site) Open(ctx context.Context) (conn net.Conn, err error) {
	if s.Dial != nil {
		conn, err = s.Dial(ctx, s.Address)
	} else {
		conn, err = new(net.Dialer).DialContext(ctx, "tcp", s.Address)
	}
	if err != nil || !s.Proxy {
		return conn, err
	}
	if _, err := io.WriteString(conn, proxyHeader(conn.LocalAddr(), conn.RemoteAddr())); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return conn, nil
}

// proxyHeader is of version 1. It tells the truth: it names the connection's own ends.
func proxyHeader(local, remote net.Addr) string {
	from, isTCP := local.(*net.TCPAddr)
	to, _ := remote.(*net.TCPAddr)
	if !isTCP || to == nil {
		return "PROXY UNKNOWN\r\n"
	}
	family := "TCP6"
	if to.IP.To4() != nil {
		family = "TCP4"
	}
	return fmt.Sprintf("PROXY %s %s %s %d %d\r\n", family, from.IP, to.IP, from.Port, to.Port)
}
