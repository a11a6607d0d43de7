// Package stub stands in for a server's upstreams inside a twin. A stub finds out
// from the first bytes what is spoken to it, says in each answer which upstream it
// is, and notes the ClientHellos that it is sent.
package stub

import (
	"cmp"
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/sleep"
)

// acceptPause follows a failure to accept, as for want of descriptors.
const acceptPause = 10 * time.Millisecond

// Upstream is one address that the server connects to.
type Upstream struct {
	// Name is that of the pool. Its members share it, since chance decides which of them answers.
	Name string
	// Address is host:port, or a Unix socket's path.
	Address string
}

// Set is the stubs of one twin.
type Set struct {
	key     *ecdsa.PrivateKey
	names   []string
	missing []string
	// ctx ends at Close, and closes every listener and connection.
	ctx     context.Context
	stop    context.CancelFunc
	serving sync.WaitGroup

	mu   sync.Mutex
	seen map[string]results.UpstreamHello
}

// Start starts a stub at each address. listen is nil for [net.Listen]. An address
// that cannot be had is no error: [Set.Missing] names it.
func Start(upstreams []Upstream, listen func(network, address string) (net.Listener, error)) (*Set, error) {
	if listen == nil {
		listen = net.Listen
	}
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, fmt.Errorf("make the stubs' key: %w", err)
	}
	s := &Set{key: key, seen: map[string]results.UpstreamHello{}}
	s.ctx, s.stop = context.WithCancel(context.Background())

	listeners, members := map[string]net.Listener{}, []Upstream{}
	for _, u := range upstreams {
		name := printable(cmp.Or(u.Name, u.Address))
		addresses, err := resolve(s.ctx, u.Address)
		had := len(members)
		for _, address := range addresses {
			if listeners[address] == nil {
				listener, failure := open(address, listen)
				if failure != nil {
					err = failure
					continue
				}
				listeners[address] = listener
			}
			members = append(members, Upstream{name, address})
		}
		// One address is enough: localhost has two even where there is no IPv6.
		if len(members) == had {
			s.missing = append(s.missing, printable(fmt.Sprintf("%s (%s): %v", name, u.Address, err)))
		}
	}
	stubs := map[string]*stub{}
	for address, name := range poolNames(members) {
		if stubs[name] == nil {
			stubs[name] = newStub(s, name)
		}
		stub := stubs[name]
		s.serving.Go(func() { s.accept(listeners[address], stub) })
	}
	s.names = slices.Sorted(maps.Keys(stubs))
	return s, nil
}

func (s *Set) accept(listener net.Listener, stub *stub) {
	context.AfterFunc(s.ctx, func() { _ = listener.Close() })
	for {
		conn, err := listener.Accept()
		if err == nil {
			s.serving.Go(func() { stub.serve(s.ctx, conn) })
		} else if sleep.For(s.ctx, acceptPause) != nil {
			return
		}
	}
}

// Names lists the names under which the stubs answer. Pools that share an address have one between them.
func (s *Set) Names() []string { return s.names }

// Missing says which upstreams have no stub, and why.
func (s *Set) Missing() []string { return s.missing }

// Close stops the stubs, and closes their connections.
func (s *Set) Close() {
	s.stop()
	s.serving.Wait()
}

// Watch runs ask, and returns by name what each stub was sent meanwhile: the largest
// ClientHello, and whether a request of [UserAgent]'s arrived. A health check comes
// when it pleases, and so never counts as having reached a stub.
func (s *Set) Watch(ask func()) map[string]results.UpstreamHello {
	s.mu.Lock()
	clear(s.seen)
	s.mu.Unlock()
	ask()
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.seen)
}

func (s *Set) note(name string, change func(*results.UpstreamHello)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seen := s.seen[name]
	seen.Upstream = name
	change(&seen)
	s.seen[name] = seen
}
