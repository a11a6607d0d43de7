package draft

import (
	"slices"
	"strings"

	"github.com/pqlab/pqlab/scenarios"
)

const (
	hybrid = "X25519MLKEM768"
	// builtIn stands for OpenSSL 3.5's own list, which begins with the hybrid.
	builtIn = "DEFAULT"
)

// group is an entry of one of OpenSSL's lists.
type group struct {
	// name is as the config spells it, and marks are those of ? * and - before it.
	name, marks string
	// canonical is pqlab's name if the group is known, and else name.
	canonical string
	known     bool
	// tuple says that a / stands before it: all earlier groups are preferred,
	// even at the price of a HelloRetryRequest.
	tuple bool
}

func newGroup(entry string) group {
	g := group{name: strings.TrimLeft(entry, "?*-")}
	for _, mark := range []string{"?", "*", "-"} {
		if strings.Contains(entry[:len(entry)-len(g.name)], mark) {
			g.marks += mark
		}
	}
	if g.canonical, g.known = scenarios.CanonicalGroup(g.name); strings.EqualFold(g.name, builtIn) {
		g.canonical, g.known = builtIn, true
	}
	return g
}

func (g group) removed() bool  { return strings.Contains(g.marks, "-") }
func (g group) optional() bool { return strings.Contains(g.marks, "?") }

// postQuantum also counts the drafts and the hybrids of other providers.
func (g group) postQuantum() bool {
	name := strings.ToLower(g.canonical)
	return strings.Contains(name, "mlkem") || strings.Contains(name, "kyber")
}

// nist reports whether the group is one that FIPS mode allows.
func (g group) nist() bool {
	return slices.ContainsFunc([]string{"P-", "SecP", "MLKEM", "ffdhe"}, func(start string) bool { return strings.HasPrefix(g.canonical, start) })
}

// groups is a list. An empty one is the library's own.
type groups []group

func parseGroups(text string) (list groups) {
	if text = strings.Join(strings.Fields(text), ""); text == "auto" {
		return nil
	}
	for tuple := range strings.SplitSeq(text, "/") {
		opens := len(list) > 0
		for entry := range strings.SplitSeq(tuple, ":") {
			if g := newGroup(entry); g.name != "" {
				g.tuple, opens = opens, false
				list = append(list, g)
			}
		}
	}
	return list
}

// usualGroups is the most common classical list.
func usualGroups() groups { return parseGroups("X25519:prime256v1") }

// keep filters the list. A tuple that loses its first group begins at its next.
func (l groups) keep(wanted func(group) bool) (kept groups) {
	opens := false
	for _, g := range l {
		if opens = opens || g.tuple; wanted(g) {
			g.tuple, opens = opens && len(kept) > 0, false
			kept = append(kept, g)
		}
	}
	return kept
}

func (l groups) has(canonical string) bool {
	return slices.ContainsFunc(l, func(g group) bool { return g.canonical == canonical })
}

func (l groups) removes(canonical string) bool {
	return slices.ContainsFunc(l, func(g group) bool { return g.canonical == canonical && g.removed() })
}

func (l groups) namesPostQuantum() bool { return slices.ContainsFunc(l, group.postQuantum) }

// classical makes a loaded list flat, with only the groups that the lab has on every OpenSSL 3.
func (l groups) classical() groups {
	list := l.keep(func(g group) bool { return g.known && !g.postQuantum() })
	for i := range list {
		list[i].tuple = false
	}
	return list
}

// String is the argument of ssl_ecdh_curve.
func (l groups) String() string {
	return l.spell(func(g group) string { return sanitize(g.name) })
}

func (l groups) spell(name func(group) string) string {
	if len(l) == 0 {
		return "auto"
	}
	var text strings.Builder
	for i, g := range l {
		if i > 0 && g.tuple {
			text.WriteByte('/')
		} else if i > 0 {
			text.WriteByte(':')
		}
		text.WriteString(g.marks + name(g))
	}
	return text.String()
}

// canonical is the same for two spellings of one list.
func (l groups) canonical() string { return l.spell(func(g group) string { return g.canonical }) }

// yaml is the value of an arm's groups. Only known ones may be in the list.
func (l groups) yaml() string {
	text := l.canonical()
	switch {
	case len(l) == 0:
		return text
	case slices.ContainsFunc(l, func(g group) bool { return g.tuple || g.marks != "" || g.canonical == builtIn }):
		return `"` + text + `"`
	}
	return "[" + strings.Join(distinct(strings.Split(text, ":")), ", ") + "]"
}
