package rehearse

import (
	"net"
	"slices"
	"testing"

	"github.com/pqlab/pqlab/runner/internal/agent/rehearse/traffic"
)

func TestOnlyASitesSocketThatIsGoneCountsAsClosed(t *testing.T) {
	var listeners []net.Listener
	var sites []traffic.Site
	for range 3 {
		listener, err := net.Listen("tcp4", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer listener.Close()
		listeners, sites = append(listeners, listener), append(sites, traffic.Site{Listener: listener.Addr().String()})
	}
	before, err := listeningSockets(sites[:2])
	if err != nil {
		t.Fatal(err)
	}
	_, _ = listeners[1].Close(), listeners[2].Close()
	if closed, err := before.closed(sites[:2]); err != nil || !slices.Equal(closed, []string{sites[1].Listener}) {
		t.Errorf("got %q, %v", closed, err)
	}
}
