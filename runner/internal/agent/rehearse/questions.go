package rehearse

import (
	"maps"
	"net"
	"slices"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/rehearse/site"
	"github.com/pqlab/pqlab/runner/internal/agent/rehearse/traffic"
)

// Beyond these, a sample is taken. The browser asks every site, however many there are.
const (
	// maxSurveyed is how many sites every kind of client asks.
	maxSurveyed = 24
	maxTargets  = 64
	maxProxied  = 4000
)

// Questions are what a server is asked, the same before and after the change.
type Questions struct {
	Sites []traffic.Site
	// Targets are the load's. If they are a sample, Proxied has a wider one of those that lead to upstreams.
	Targets, Proxied []traffic.Target
}

// questionsFor turns a config into what to ask, and the record of its listeners.
func questionsFor(s site.Site) (q Questions, listeners []results.TwinListener) {
	for _, l := range s.Listeners {
		record := results.TwinListener{Address: l.String(), TLS: l.TLS || l.Passthrough || l.StartTLS, Passthrough: l.Passthrough, Skipped: whySkipped(l)}
		if record.TLS {
			record.Names = len(l.Names)
		}
		listeners = append(listeners, record)
		if record.Skipped != "" {
			continue
		}
		for _, name := range l.Names {
			asked := traffic.Site{Listener: record.Address, Address: l.Dial, Name: name.Name, TLS: record.TLS, Proxy: l.ProxyProtocol, Kind: name.Like}
			q.Sites = append(q.Sites, asked)
			for _, request := range name.Requests {
				target := traffic.Target{Site: asked, Path: request.Path, WebSocket: request.WebSocket}
				if q.Targets = append(q.Targets, target); request.Kind != "static" && request.Kind != "return" && !name.Rejects {
					q.Proxied = append(q.Proxied, target)
				}
			}
		}
	}
	if len(q.Targets) <= maxTargets {
		q.Proxied = nil
	}
	q.Targets, q.Proxied = traffic.SampleTargets(q.Targets, maxTargets), traffic.SampleTargets(q.Proxied, maxProxied)
	return q, listeners
}

func whySkipped(l site.Listener) string {
	switch {
	case l.QUIC:
		return "it speaks QUIC"
	case l.Network == "udp":
		return "it speaks UDP"
	case l.StartTLS:
		return "it begins TLS inside another protocol"
	}
	return ""
}

// noteGaps records where the questions do not cover what the running server serves.
func noteGaps(t *results.Twin, s site.Site, sockets []site.Socket) {
	for _, socket := range s.Unexplained(sockets) {
		noteUnasked(t, socket.String(), "pqlab did not find it in the config")
	}
	for _, l := range s.Unbound(sockets) {
		noteUnasked(t, l.String(), "pqlab read it in the config, but the server does not listen there")
	}
	for _, address := range slices.Sorted(maps.Keys(s.Unasked)) {
		noteUnasked(t, address, s.Unasked[address])
	}
}

// noteUnasked records why not all was asked on a listener. One that is new to the record may speak TLS, so it is not passed over.
func noteUnasked(t *results.Twin, address, why string) {
	if i := slices.IndexFunc(t.Listeners, func(l results.TwinListener) bool { return l.Address == address }); i < 0 {
		t.Listeners = append(t.Listeners, results.TwinListener{Address: address, TLS: true, Skipped: why})
	} else if l := &t.Listeners[i]; l.Unasked == "" && l.Skipped == "" {
		l.Unasked = why
	}
}

// canProbe reports whether `pqlab probe` can reach a site.
func canProbe(s traffic.Site) bool {
	_, _, err := net.SplitHostPort(s.Address)
	return err == nil && s.TLS
}
