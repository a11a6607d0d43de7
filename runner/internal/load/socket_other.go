//go:build !linux

package load

import (
	"context"
	"net"
	"net/netip"
	"time"
)

// dialSocket connects, and leaves the deadline set.
func dialSocket(ctx context.Context, to netip.AddrPort, deadline time.Time) (net.Conn, error) {
	dialer := net.Dialer{Deadline: deadline, KeepAlive: -1}
	tcp, err := dialer.DialContext(ctx, "tcp", to.String())
	if err == nil {
		_ = tcp.SetDeadline(deadline)
	}
	return tcp, err
}
