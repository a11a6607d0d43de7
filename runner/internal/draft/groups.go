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
	// tuple says that a / stands before it: all earlier groups are preferred,
	// even at the price of a HelloRetryRequest.
	tuple bool
}

func (g group) canonical() string {
	name, _ := scenarios.CanonicalGroup(g.name)
	return name
}

func (g group) known() bool {
	_, known := scenarios.CanonicalGroup(g.name)
	return known && len(g.name) < 30 || g.name == builtIn
}

func (g group) removed() bool { return strings.Contains(g.marks, "-") }

// postQuantum also counts the drafts and the hybrids of other providers.
func (g group) postQuantum() bool {
	name := strings.ToLower(g.name)
	return strings.Contains(name, "mlkem") || strings.Contains(name, "kyber") || g.name == builtIn
}

// groups is a list. An empty one is the library's own.
type groups []group

func parseGroups(text string) (list groups) {
	if text = strings.Join(strings.Fields(text), ""); text == "auto" {
		return nil
	}
	for tuple := range strings.SplitSeq(text, "/") {
		for i, entry := range strings.Split(tuple, ":") {
			name := strings.TrimLeft(entry, "?*-")
			g := group{name: name, tuple: i == 0 && len(list) > 0}
			for _, mark := range []string{"?", "*", "-"} {
				if strings.Contains(entry[:len(entry)-len(name)], mark) {
					g.marks += mark
				}
			}
			if name != "" {
				list = append(list, g)
			}
		}
	}
	return list
}

func (l groups) keep(wanted func(group) bool) groups {
	return slices.DeleteFunc(slices.Clone(l), func(g group) bool { return !wanted(g) })
}

// namesPostQuantum reports whether the list enables any such group.
func (l groups) namesPostQuantum() bool {
	return slices.ContainsFunc(l, func(g group) bool { return g.postQuantum() && !g.removed() })
}

// needsPostQuantum reports whether a library without such groups refuses the list.
func (l groups) needsPostQuantum() bool {
	return slices.ContainsFunc(l, func(g group) bool { return g.postQuantum() && !strings.Contains(g.marks, "?") })
}

// prefersHybrid reports whether a browser gets the hybrid, given a library that has it.
func (l groups) prefersHybrid() bool {
	if slices.ContainsFunc(l, func(g group) bool { return g.removed() && (g.canonical() == hybrid || g.name == builtIn) }) {
		return false
	}
	for _, g := range l {
		switch {
		case g.canonical() == hybrid || g.name == builtIn:
			return true
		case !g.postQuantum() && !g.removed():
			return false
		}
	}
	return len(l) == 0
}

// classical is the flat list of the groups that every OpenSSL 3 has.
func (l groups) classical() (list groups) {
	for _, g := range l {
		again := slices.ContainsFunc(list, func(other group) bool { return other.canonical() == g.canonical() })
		if g.known() && !g.postQuantum() && !g.removed() && !again {
			list = append(list, group{name: g.name})
		}
	}
	return list
}

// withHybrid is the list that turns post-quantum key exchange on.
func (l groups) withHybrid() groups {
	if l.prefersHybrid() {
		return l
	}
	list := groups{{name: hybrid}}
	for _, g := range l {
		switch {
		case g.removed() || g.canonical() == hybrid || g.name == builtIn:
		case !g.postQuantum():
			list = append(list, group{name: g.name})
		case g.known():
			list = append(list, group{name: g.name, marks: strings.ReplaceAll(g.marks, "*", "")})
		}
	}
	if len(l.classical()) == 0 {
		list = append(list, usualGroups()...)
	}
	return list
}

func usualGroups() groups { return groups{{name: "X25519"}, {name: "prime256v1"}} }

// policyGroups stands for the list of a crypto policy without ML-KEM.
func policyGroups() groups { return append(usualGroups(), group{name: "secp384r1"}) }

func (l groups) has(canonical string) bool {
	return slices.ContainsFunc(l, func(g group) bool { return g.canonical() == canonical })
}

// String is the argument of ssl_ecdh_curve.
func (l groups) String() string {
	return l[:min(len(l), maxGroups)].spell(func(g group) string { return sanitize(g.name) })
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

// yaml is the value of an arm's groups. Only known ones may be in the list.
func (l groups) yaml() string {
	text := l.spell(group.canonical)
	switch {
	case len(l) == 0:
		return text
	case strings.ContainsAny(text, "/?*") || slices.ContainsFunc(l, group.removed) || l.has(builtIn):
		return `"` + text + `"`
	}
	return "[" + strings.Join(distinct(strings.Split(text, ":")), ", ") + "]"
}
