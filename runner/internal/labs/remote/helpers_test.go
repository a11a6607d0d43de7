//go:build linux

package remote

import (
	"io"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/pqlab/pqlab/infra/lab"
	"github.com/pqlab/pqlab/runner/internal/labs/local"
)

func startLab(t *testing.T) *local.Lab {
	t.Helper()
	l, err := local.Start(t.Context(), t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = l.Close() })
	return l
}

func connect(t *testing.T, h lab.Host) *Conn {
	t.Helper()
	c, err := Dial(t.Context(), "target", h)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = c.Close() })
	return c
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

// wire carries one connection to a host, and can be cut or silenced.
type wire struct {
	host   lab.Host
	cut    func()
	silent atomic.Bool
}

func newWire(t *testing.T, h lab.Host) *wire {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	far, err := net.Dial("tcp", h.SSH.Address)
	if err != nil {
		t.Fatal(err)
	}
	w := &wire{host: h, cut: func() { _ = far.Close() }}
	w.host.SSH.Address = listener.Addr().String()
	var running sync.WaitGroup
	running.Go(func() {
		near, err := listener.Accept()
		if err != nil {
			return
		}
		defer near.Close()
		running.Go(func() { _, _ = io.Copy(far, near) })
		_, _ = io.Copy(writerFunc(func(p []byte) (int, error) {
			if w.silent.Load() {
				return len(p), nil
			}
			return near.Write(p)
		}), far)
	})
	t.Cleanup(func() {
		_ = listener.Close()
		w.cut()
		running.Wait()
	})
	return w
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

// onOutput calls f at every write.
func onOutput(f func()) io.Writer {
	return writerFunc(func(p []byte) (int, error) {
		f()
		return len(p), nil
	})
}
