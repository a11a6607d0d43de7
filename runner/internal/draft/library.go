package draft

import (
	"slices"
	"sync"

	"github.com/pqlab/pqlab/scenarios/catalog"
)

// library is a TLS library, as far as groups go.
type library struct {
	// openssl is its version. It is empty for another library, or an unknown one.
	openssl string
	mlkem   bool
	// tookConfig says that it is known to have started on the config, so that it has every
	// group that a list names without a ?, even one that only a provider or a fork has.
	tookConfig bool
}

// oldLibrary and newLibrary are those that the lab swaps between.
func oldLibrary() library { return library{openssl: "3.0"} }
func newLibrary() library {
	return library{openssl: pinnedOpenSSL(catalog.OpenSSL().MLKEMSince())[0], mlkem: true}
}

// lacks names a piece of the list's syntax that the library is known not to have.
func (l library) lacks(list groups) (syntax, since string) {
	return catalog.OpenSSL().LacksGroupSyntax(l.openssl, list.canonical())
}

// knows reports whether the library is known to have a piece of syntax.
func (l library) knows(syntax string) bool {
	lacked, _ := catalog.OpenSSL().LacksGroupSyntax(l.openssl, syntax)
	return l.openssl != "" && lacked == ""
}

// has takes a classical group's name on trust.
func (l library) has(g group) bool {
	return !g.postQuantum() || l.mlkem && g.known || l.tookConfig && !g.optional()
}

var (
	// classicalDefault is OpenSSL's own list before 3.5, without its finite fields.
	classicalDefault = sync.OnceValue(func() groups { return parseGroups("X25519:prime256v1:X448:secp521r1:secp384r1") })
	hybridDefault    = sync.OnceValue(func() groups {
		return parseGroups(hybrid + "/X25519:prime256v1/X448:secp384r1:secp521r1/ffdhe2048:ffdhe3072")
	})
)

// load gives the groups that the library serves under a list, with their tuples and
// without marks, and whether it takes the list at all.
func (l library) load(list groups) (served groups, ok bool) {
	switch tuples := l.knows("/"); {
	case len(list) == 0 && tuples:
		return hybridDefault(), true
	case len(list) == 0:
		return classicalDefault(), true
	case tuples || l.openssl == "":
		return l.loadTuples(list)
	}
	return l.loadFlat(list)
}

// loadFlat is OpenSSL before 3.5, to which "A/B", "*A" and "DEFAULT" are unknown names.
func (l library) loadFlat(list groups) (served groups, ok bool) {
	optional := l.knows("?")
	for i, g := range list {
		joined := i+1 < len(list) && list[i+1].tuple
		switch unknown := joined || g.marks != "" && g.marks != "?" || g.canonical == builtIn || !l.has(g); {
		case g.tuple:
		case g.optional() && !optional, unknown && !g.optional(), served.has(g.canonical) && !optional:
			return nil, false
		case !unknown && !served.has(g.canonical):
			g.marks = ""
			served = append(served, g)
		}
	}
	return served, len(served) > 0
}

func (l library) loadTuples(list groups) (served groups, ok bool) {
	// Until 3.5.6 the tuples within DEFAULT were lost.
	flatDefault := l.openssl != "" && catalog.CompareVersions(l.openssl, "3.5.6") < 0
	// A group that is dropped stays in the list for now, to mark where its tuple begins.
	add := func(g group, dropped bool) {
		if g.marks = ""; dropped || served.has(g.canonical) {
			g.canonical = ""
		}
		served = append(served, g)
	}
	for _, g := range list {
		switch {
		case g.canonical == builtIn && g.marks != "", !l.has(g) && !g.optional():
			return nil, false
		case g.canonical == builtIn:
			for i, inner := range hybridDefault() {
				inner.tuple = i == 0 && g.tuple || inner.tuple && !flatDefault
				add(inner, false)
			}
		default:
			if i := slices.IndexFunc(served, func(s group) bool { return s.canonical == g.canonical }); i >= 0 && g.removed() {
				served[i].canonical = ""
			}
			add(g, g.removed() || !l.has(g))
		}
	}
	return served.keep(func(g group) bool { return g.canonical != "" }), true
}

func (l library) takes(list groups) bool {
	_, ok := l.load(list)
	return ok
}

// client is what a kind of client offers, each in its order of preference.
type client struct {
	groups, shares []string
	tls12, tls13   bool
}

// browser and the next three are the survey's clients.
func browser() client {
	return client{groups: []string{hybrid, "X25519", "P-256", "P-384", "P-521"}, shares: []string{hybrid, "X25519"}, tls12: true, tls13: true}
}

func classicalClient() client {
	return client{groups: browser().groups[1:], shares: []string{"X25519"}, tls12: true, tls13: true}
}

func noShareClient() client {
	return client{groups: browser().groups, shares: []string{"X25519"}, tls13: true}
}

func nistClient() client {
	return client{groups: []string{"P-256", "P-384"}, shares: []string{"P-256"}, tls12: true, tls13: true}
}

// loadClient is the lab's, which has every hybrid of crypto/tls.
func loadClient() client {
	c := browser()
	c.groups = slices.Insert(c.groups, 1, "SecP256r1MLKEM768", "SecP384r1MLKEM1024")
	return c
}

// gives names the group that a client gets in TLS 1.3. It is empty if the client, or the list, is refused.
func (l library) gives(c client, list groups, serverOrder bool) string {
	served, _ := l.load(list)
	// Before 3.5 the option counts only in TLS 1.2.
	old := l.openssl != "" && !l.knows("/")
	for len(served) > 0 {
		end := 1
		for end < len(served) && !served[end].tuple {
			end++
		}
		if name := firstShared(served[:end], c.shares, serverOrder && !old); name != "" {
			return name
		}
		if name := firstShared(served[:end], c.groups, serverOrder || old); name != "" {
			return name
		}
		served = served[end:]
	}
	return ""
}

// retries reports whether the client gets a group only after a HelloRetryRequest.
func (c client) retries(group string) bool { return group != "" && !slices.Contains(c.shares, group) }

func firstShared(served groups, offered []string, serverOrder bool) string {
	for _, g := range served {
		if serverOrder && slices.Contains(offered, g.canonical) {
			return g.canonical
		}
	}
	for _, name := range offered {
		if served.has(name) {
			return name
		}
	}
	return ""
}
