package scenarios

import (
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"
)

// autoGroups leaves the choice of groups to the server's TLS library.
const autoGroups = "auto"

func (p *parser) arm(name string, n *node) Arm {
	f := n.Fields("build!", "groups", "workers", "reuseport", "certificate", "tickets")
	arm := Arm{
		Name:        name,
		Build:       p.builds.use(f["build"]),
		Reuseport:   f["reuseport"].Bool(true),
		Certificate: f["certificate"].Choice("ecdsa-p256", "ecdsa-p256", "ecdsa-p384", "rsa-2048", "rsa-3072", "rsa-4096"),
		Tickets:     f["tickets"].Bool(false),
	}
	if !spells(f["workers"], "auto") {
		arm.Workers = int(f["workers"].Int(0, 1, maxWorkers))
	}
	groups := f["groups"]
	switch items := groups.Items(); {
	case groups == nil || len(items) == 1 && spells(items[0], autoGroups):
		arm.RawGroups = autoGroups
	case groups.IsScalar() && !meansOneGroup(groups.Text("")):
		arm.RawGroups = rawGroups(groups)
	default:
		arm.Groups = distinct(groups, parseGroup)
	}
	return arm
}

// startingArm reads an arm that a run starts with, and refuses one that is known
// not to start. A step may still install its config, to see it refused.
func (p *parser) startingArm(n *node) string {
	name := p.arms.use(n)
	arm, _ := p.matrix.Arm(name)
	// In a string, a group marked with ? may be unknown and one with - is removed.
	groups := slices.Concat(arm.Groups, strings.FieldsFunc(arm.RawGroups, func(r rune) bool { return r == ':' || r == '/' }))
	for _, group := range groups {
		if strings.ContainsAny(group, "?-") || !PostQuantum(strings.TrimPrefix(group, "*")) {
			continue
		}
		for _, build := range p.matrix.Builds {
			if build.Name == arm.Build && !slices.ContainsFunc(build.OpenSSL, mayHaveMLKEM) {
				n.Failf("arm %s cannot start: %s needs OpenSSL 3.5 or later, and build %s has an older one "+
					"(give the arm a build with openssl: 3.5.7, or drop the group)", name, group, build.Name)
			}
		}
	}
	return name
}

// meansOneGroup reports whether text is a known group or a slip of one.
func meansOneGroup(text string) bool {
	if _, ok := findGroup(text); ok {
		return true
	}
	if len(text) > maxNameLength || !madeOf(text, alphanumerics+"_- ") {
		return false
	}
	for _, g := range knownGroups() {
		if levenshtein.ComputeDistance(foldGroup(text), foldGroup(g.name)) <= 2 {
			return true
		}
	}
	return false
}

// rawGroups admits OpenSSL's group list syntax and nothing that could end or
// quote a word in a server's config. OpenSSL ignores spaces around separators.
func rawGroups(n *node) string {
	text := strings.Join(strings.Fields(n.Text("")), " ")
	for _, separator := range []string{":", "/"} {
		text = strings.ReplaceAll(strings.ReplaceAll(text, " "+separator, separator), separator+" ", separator)
	}
	if len(text) > maxRawGroups || !madeOf(text, alphanumerics+":/?*_-") {
		n.Failf("%.60q is not a list of groups (write [X25519, P-256], or one string of up to %d letters, digits and : / ? * _ -)",
			n.Text(""), maxRawGroups)
	}
	return text
}

func parseGroup(n *node) string {
	name, ok := CanonicalGroup(n.Text(""))
	if n != nil && !ok {
		var known []string
		for _, g := range knownGroups() {
			known = append(known, g.name)
		}
		n.Failf("unknown group %.60q (%s)", name, hint(name, known))
	}
	return name
}
