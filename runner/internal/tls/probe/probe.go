// Package probe makes a few handshakes with a server, as several kinds of client,
// and tells which key exchange each gets. It sends no application data.
//
// The PQ browser is the client by which a host is judged. A straggler is a host
// that does not give it ML-KEM, or the expected group if there is one.
package probe

import (
	"cmp"
	"context"
	"crypto/x509"
	"slices"
	"sync"
	"time"
)

// parallelHosts bounds the hosts under way. Each has one connection at a time.
const parallelHosts = 16

// Options apply to every target.
type Options struct {
	// SNI is the name to ask for and verify, if not the target's.
	SNI string
	// Roots is nil for the system's.
	Roots    *x509.CertPool
	Insecure bool
	// Expect is a group's canonical name, or empty.
	Expect string
	// Count is the number of the PQ browser's handshakes, at least 1.
	Count int
	// Timeout bounds one handshake, with its look-up and TCP connection.
	Timeout time.Duration
}

// Run probes the targets, and passes each host to show as soon as it and those
// before it are done. Its only error is that of ctx.
func Run(ctx context.Context, targets []Target, o Options, show func(Host)) (Report, error) {
	queue, done := make(chan int, len(targets)), make([]chan Host, len(targets))
	for i := range targets {
		done[i] = make(chan Host, 1)
		queue <- i
	}
	close(queue)
	var workers sync.WaitGroup
	defer workers.Wait()
	for range min(parallelHosts, len(targets)) {
		workers.Go(func() {
			for i := range queue {
				done[i] <- probeHost(ctx, targets[i], o)
			}
		})
	}
	r := Report{Format: Format, Expect: o.Expect, Status: OK, Stragglers: []string{}}
	for _, next := range done {
		host := <-next
		if err := ctx.Err(); err != nil {
			return Report{}, err
		}
		show(host)
		r.Hosts, r.Status = append(r.Hosts, host), worse(r.Status, host.Status)
		if host.Straggler {
			r.Stragglers = append(r.Stragglers, host.Target)
		}
	}
	return r, nil
}

func probeHost(ctx context.Context, target Target, o Options) Host {
	name, sni := identity(cmp.Or(o.SNI, target.Host))
	host := Host{Target: target.String(), SNI: sni, Certificates: []Certificate{}}
	try := func(client string) Handshake {
		h, chain := handshake(ctx, client, target, sni, o.Timeout)
		if h.Outcome == connected {
			c := inspect(chain, name, o)
			h.Certificate, h.Verified = c.SHA256, c.Error == "" && client != noShare
			if c.Verified = h.Verified; !c.Verified {
				c.Error = cmp.Or(c.Error, "only the no-share client saw it, which checks no signature")
			}
			// The no-share client comes last, so it never speaks for a chain that another saw.
			if !slices.ContainsFunc(host.Certificates, func(known Certificate) bool { return known.SHA256 == c.SHA256 }) {
				host.Certificates = append(host.Certificates, c)
			}
		}
		host.Handshakes = append(host.Handshakes, h)
		return h
	}
	first := try(browser)
	for n, last := 1, first; n < o.Count && last.Outcome != failed; n++ {
		last = try(browser)
	}
	// A server that hangs on the hybrid's large hello may still answer a small one.
	// One that answers neither is not waited for twice more.
	if first.Address != "" && (try(classical).Outcome != failed || first.Outcome != failed) {
		try(tls12)
		try(noShare)
	}
	host.judge(o.Expect)
	return host
}
