//go:build !linux

package load

import (
	"context"
	"net"
	"net/netip"
	"time"
)

// dialSocket connects, and leaves the deadline set.
func dialSocket(ctx context.Context, to netip.AddrPort, deadline time.Time) (stream, error) {
	dialer := net.Dialer{Deadline: deadline, KeepAlive: -1}
	tcp, err := dialer.DialContext(ctx, "tcp", to.String())
	if err != nil {
		return nil, err
	}
	_ = tcp.SetDeadline(deadline) // This fails only on a closed connection.
	return tcp.(*net.TCPConn), nil
}
