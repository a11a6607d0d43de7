package netlab

import (
	"bytes"
	"fmt"
	"os/exec"
	"runtime"

	"golang.org/x/sys/unix"
)

const (
	// UserAddress is the user's end of the network. Public addresses share its /24,
	// which is reserved for benchmarks.
	UserAddress = "198.18.0.1"
	bridge      = "lab"
)

// Network is the user's side of a lab.
type Network struct{ calls chan func() }

// NewNetwork returns a network without machines.
func NewNetwork() (*Network, error) {
	n := &Network{calls: make(chan func())}
	go func() {
		// The thread is never unlocked, so it ends with this goroutine.
		runtime.LockOSThread()
		for call := range n.calls {
			call()
		}
	}()
	err := n.Do(func() error {
		if err := unix.Unshare(unix.CLONE_NEWNET); err != nil {
			return fmt.Errorf("make a network namespace: %w", err)
		}
		return ip(
			[]string{"link", "set", "lo", "up"},
			// Without an address of its own, a bridge takes a new one as ports come and go.
			[]string{"link", "add", bridge, "address", "02:00:00:00:00:01", "up", "type", "bridge"},
			[]string{"address", "add", UserAddress + "/24", "dev", bridge},
		)
	})
	if err != nil {
		n.Close()
		return nil, err
	}
	return n, nil
}

// Do calls f inside the network. The sockets that f opens and the processes that it
// starts stay there. Calls take turns, so f must not wait for long.
func (n *Network) Do(f func() error) error {
	done := make(chan error)
	n.calls <- func() { done <- f() }
	return <-done
}

// Close ends the network, and kills the machines that are left.
func (n *Network) Close() { close(n.calls) }

func ip(commands ...[]string) error {
	for _, args := range commands {
		if out, err := exec.Command("ip", args...).CombinedOutput(); err != nil {
			return fmt.Errorf("ip %v: %w: %s", args, err, bytes.TrimSpace(out))
		}
	}
	return nil
}
