//go:build !linux

package twin

import (
	"context"
	"net"
	"net/netip"
)

// Start needs Linux.
func Start(context.Context, Spec) (*Twin, error) {
	return nil, refuse("a twin needs Linux; name a Linux host with --lab")
}

func (*Twin) end() error { return nil }

// Boot needs Linux.
func Boot(context.Context, ...string) error { return errOutside }

// Journal needs Linux.
func Journal() string { return "" }

// Own needs Linux.
func Own(...netip.Addr) error { return errOutside }

// Listen needs Linux.
func Listen(_, _ string) (net.Listener, error) { return nil, errOutside }
