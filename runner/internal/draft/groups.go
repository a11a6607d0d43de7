package draft

import (
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/pqlab/pqlab/runner/internal/tls/grouplist"
	"github.com/pqlab/pqlab/scenarios/catalog"
)

type (
	group   = grouplist.Group
	groups  = grouplist.List
	library = grouplist.Library
	client  = grouplist.Client
)

const hybrid = grouplist.Hybrid

// spell is the argument of ssl_ecdh_curve, safe to print.
func spell(l groups) string { return l.Spell(func(g group) string { return sanitize(g.Name) }) }

// usualGroups is the most common classical list.
func usualGroups() groups { return grouplist.Parse("X25519:prime256v1") }

// yamlOf is the value of an arm's groups. Only known ones may be in the list.
func yamlOf(l groups) string {
	text := l.Canonical()
	switch {
	case len(l) == 0:
		return text
	case slices.ContainsFunc(l, func(g group) bool { return g.Tuple || g.Marks != "" || g.Canonical == grouplist.BuiltIn }):
		return `"` + text + `"`
	}
	return "[" + strings.Join(lo.Uniq(strings.Split(text, ":")), ", ") + "]"
}

// oldLibrary and newLibrary are those that the lab swaps between.
func oldLibrary() library { return library{OpenSSL: "3.0"} }

func newLibrary() library {
	return library{OpenSSL: pinnedOpenSSL(catalog.OpenSSL().MLKEMSince())[0], MLKEM: true}
}

// classicalClient and the next two are the survey's clients.
func classicalClient() client {
	return client{Groups: grouplist.Browser().Groups[1:], Shares: []string{"X25519"}, TLS12: true, TLS13: true}
}

func noShareClient() client {
	return client{Groups: grouplist.Browser().Groups, Shares: []string{"X25519"}, TLS13: true}
}

func nistClient() client {
	return client{Groups: []string{"P-256", "P-384"}, Shares: []string{"P-256"}, TLS12: true, TLS13: true}
}

// loadClient is the lab's, which has every hybrid of crypto/tls.
func loadClient() client {
	c := grouplist.Browser()
	c.Groups = slices.Insert(c.Groups, 1, "SecP256r1MLKEM768", "SecP384r1MLKEM1024")
	return c
}
