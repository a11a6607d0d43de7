package probe

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/scenarios"
)

func worse(a, b Status) Status {
	order := []Status{OK, Unverified, Unreachable, Mismatch}
	return order[max(slices.Index(order, a), slices.Index(order, b))]
}

// judge derives all else from the handshakes and certificates.
func (host *Host) judge(expect string) {
	host.Status = OK
	problem := func(status Status, text string) {
		host.Status, host.Problems = worse(host.Status, status), append(host.Problems, text)
	}
	// Turning the PQ browser away is a choice only if a similar client gets in.
	serves := slices.ContainsFunc(host.Handshakes, func(h Handshake) bool { return h.Outcome == connected && h.Client != noShare })
	host.PostQuantum = true
	var failure string
	for _, h := range host.of(browser) {
		postQuantum := scenarios.PostQuantum(h.Group)
		host.PostQuantum = host.PostQuantum && postQuantum
		switch {
		case h.Outcome == failed || !serves:
			failure = h.Error
		case expect == "" && !postQuantum, expect != "" && h.Group != expect:
			host.Straggler = true
		}
	}
	if host.Straggler && expect != "" {
		problem(Mismatch, fmt.Sprintf("expected %s, but the PQ browser got %s", expect, host.browserGot()))
	}
	unverifiable := slices.IndexFunc(host.Certificates, func(c Certificate) bool { return c.postQuantum != "" })
	switch {
	case !serves && unverifiable >= 0:
		problem(Unverified, fmt.Sprintf("the certificate uses %s, which pqlab cannot verify, and the clients without it are turned away; "+
			"check it with `openssl s_client` of OpenSSL 3.5", host.Certificates[unverifiable].postQuantum))
	case !serves && host.Handshakes[0].Outcome == refused:
		problem(Unreachable, "the server turned away the PQ browser and both classical clients ("+failure+"); check the port, and the name (--sni)")
	case failure != "":
		problem(Unreachable, failure)
	}
	if serves && slices.ContainsFunc(host.Certificates, func(c Certificate) bool { return c.rejected && host.reliesOn(c) }) {
		problem(Unverified, "a certificate does not verify")
	}
	if serves {
		host.annotate(expect)
	}
}

// reliesOn reports whether a client that checks signatures was given c. The
// no-share client alone may be given another, since it also accepts ML-DSA.
func (host *Host) reliesOn(c Certificate) bool {
	return slices.ContainsFunc(host.Handshakes, func(h Handshake) bool { return h.Certificate == c.SHA256 && h.Client != noShare })
}

func (host *Host) annotate(expect string) {
	note := func(when bool, text string) {
		if when {
			host.Notes = append(host.Notes, text)
		}
	}
	all := func(client string, is func(Handshake) bool) bool {
		made := host.of(client)
		return len(made) > 0 && !slices.ContainsFunc(made, func(h Handshake) bool { return !is(h) })
	}
	isConnected := func(h Handshake) bool { return h.Outcome == connected }
	first := host.Handshakes[0]
	note(!all(browser, func(h Handshake) bool { return h.Group == first.Group }),
		"the answer differs from one connection to the next, as in mid-swap or behind a balancer")
	note(all(browser, func(h Handshake) bool { return !isConnected(h) }) && all(classical, isConnected),
		"a classical client gets in and the PQ browser does not: something on the way may not take a ClientHello of two packets")
	note(all(browser, func(h Handshake) bool { return h.Protocol == tls.VersionName(tls.VersionTLS12) }),
		"TLS 1.3 is off, and ML-KEM needs it")
	note(host.PostQuantum && all(noShare, func(h Handshake) bool { return isConnected(h) && !scenarios.PostQuantum(h.Group) }),
		"a client that supports the hybrid but sends no share for it stays classical")
	id, known := scenarios.GroupID(expect)
	note(known && !slices.Contains(groupsOf(browser), tls.CurveID(id)), "the PQ browser does not offer "+expect+", so no server can match")
}

func (host *Host) of(client string) []Handshake {
	return slices.DeleteFunc(slices.Clone(host.Handshakes), func(h Handshake) bool { return h.Client != client })
}

// browserGot lists the PQ browser's answers, with their counts if they differ.
func (host *Host) browserGot() string {
	made := host.of(browser)
	answer := func(h Handshake) string { return cmp.Or(h.Group, string(h.Outcome)) }
	var parts []string
	for _, same := range groupBy(made, answer) {
		part := answer(same[0])
		if len(same) < len(made) {
			part += fmt.Sprintf(" in %d of %d", len(same), len(made))
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " and ")
}

// groupBy puts together the handshakes with one key, in order of first appearance.
func groupBy(handshakes []Handshake, key func(Handshake) string) (sets [][]Handshake) {
	for _, h := range handshakes {
		if i := slices.IndexFunc(sets, func(set []Handshake) bool { return key(set[0]) == key(h) }); i >= 0 {
			sets[i] = append(sets[i], h)
		} else {
			sets = append(sets, []Handshake{h})
		}
	}
	return sets
}
