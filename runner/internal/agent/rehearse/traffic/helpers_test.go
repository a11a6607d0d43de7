package traffic

import (
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/pqlab/pqlab/results"
)

// testRate spares the machine.
const testRate = 60

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func listen(t *testing.T) *net.TCPListener {
	listener, err := net.ListenTCP("tcp4", &net.TCPAddr{IP: net.IP{127, 0, 0, 1}})
	must(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	return listener
}

func siteOn(listener net.Listener, name string, tls bool) Site {
	return Site{Listener: listener.Addr().String(), Address: listener.Addr().String(), Name: name, TLS: tls}
}

// serve gives each connection to handle, and then closes it.
func serve(t *testing.T, listener net.Listener, handle func(net.Conn)) {
	var all sync.WaitGroup
	all.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			all.Go(func() {
				defer conn.Close()
				handle(conn)
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		all.Wait()
	})
}

// loadUntil runs ever longer loads, each with during in its middle, until one has a
// row that is wanted. So a slow machine only makes the test slower.
func loadUntil(t *testing.T, c *Clients, targets []Target, during func(), wanted func(results.Request) bool) []results.Request {
	t.Helper()
	for half := 2 * keptIdle; half < 10*time.Second; half *= 2 {
		load, err := c.StartLoad(t.Context(), targets, testRate, time.Now())
		must(t, err)
		time.Sleep(half)
		during()
		time.Sleep(half)
		if rows := load.Stop(); slices.ContainsFunc(rows, wanted) {
			return rows
		}
	}
	t.Fatal("no load had the request that the test waits for")
	return nil
}
