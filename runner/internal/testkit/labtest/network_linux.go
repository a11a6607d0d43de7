package labtest

import (
	"os"
	"runtime"
	"testing"

	"golang.org/x/sys/unix"
)

const threadNetwork = "/proc/thread-self/ns/net"

// unshareNetwork moves the calling goroutine, for good, to a new network
// namespace. It reports false if that is not permitted.
func unshareNetwork(t testing.TB) bool {
	t.Helper()
	runtime.LockOSThread()
	if unix.Unshare(unix.CLONE_NEWNET) != nil {
		runtime.UnlockOSThread()
		return false
	}
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(socket)
	loopback, _ := unix.NewIfreq("lo")
	loopback.SetUint16(unix.IFF_UP)
	if err := unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback); err != nil {
		t.Fatalf("bring up loopback: %v", err)
	}
	return true
}

// SameNetwork returns a function that moves the goroutine that calls it, for
// good, to the network of the one that called SameNetwork. See OwnNetwork.
func SameNetwork(t testing.TB) (join func()) {
	t.Helper()
	network, err := os.Open(threadNetwork)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = network.Close() })
	return func() {
		theirs, _ := network.Stat()
		if ours, _ := os.Stat(threadNetwork); os.SameFile(ours, theirs) {
			return
		}
		runtime.LockOSThread()
		if err := unix.Setns(int(network.Fd()), unix.CLONE_NEWNET); err != nil {
			t.Errorf("join the test's network: %v", err)
			runtime.Goexit()
		}
	}
}
