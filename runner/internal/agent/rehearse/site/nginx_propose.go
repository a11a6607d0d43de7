package site

import (
	"slices"
	"strings"

	"github.com/pqlab/pqlab/runner/internal/nginxconf"
	"github.com/pqlab/pqlab/scenarios/catalog"
)

// turnOn changes the default server of each address, whose groups rule every name there.
func (c nginxConfig) turnOn(a attempt) (splices []splice) {
	before := func(release string) bool { return a.version != "" && catalog.CompareVersions(a.version, release) < 0 }
	defaults := nginxconf.Protocols{TLS12: true, TLS13: !before("1.23.4")}
	b := newSiteBuilder()
	for _, module := range c.modules() {
		// Many servers inherit one directive, or all lack the same.
		listed, switched := map[*nginxconf.Directive]bool{}, map[*nginxconf.Directive]bool{}
		for _, s := range c.sockets(b, module) {
			if !s.SpeaksTLS() || !slices.ContainsFunc(s.Servers, func(host *nginxconf.Server) bool { return !host.FailsHandshakes() }) {
				continue
			}
			serverOrder := slices.ContainsFunc(s.Servers, (*nginxconf.Server).ServerOrder)
			for _, host := range s.Servers {
				rules := host == s.Default || a.everywhere
				if at := host.GroupDirectives().Last(); rules && !listed[at] {
					changes := c.changeGroups(module, at, a, serverOrder)
					splices, listed[at] = append(splices, changes...), len(changes) > 0
				}
				// From 1.29.2 the name chooses the protocols.
				if !rules && before("1.29.2") {
					continue
				}
				for _, at := range host.Protocols(defaults).Off {
					if at == host.Directive {
						at = nil
					}
					if !switched[at] {
						splices, switched[at] = append(splices, c.allowTLS13(module, at)), true
					}
				}
			}
		}
	}
	return splices
}

// changeGroups rewrites a list, or writes one for the whole module if at is nil.
func (c nginxConfig) changeGroups(module, at *nginxconf.Directive, a attempt, serverOrder bool) []splice {
	if at == nil {
		if list, change := a.groups("", serverOrder); change {
			return []splice{c.insert(module, "ssl_ecdh_curve "+list+";")}
		}
		return nil
	}
	if list, change := a.groups(nginxconf.GroupsText(at), serverOrder); change && len(at.Args) > 0 {
		last := c.lastArgument(at)
		last.text = list
		return []splice{last}
	}
	return nil
}

// allowTLS13 changes a directive that keeps it off, or overrides the default of an old nginx if at is nil.
func (c nginxConfig) allowTLS13(module, at *nginxconf.Directive) splice {
	if at == nil {
		return c.insert(module, "ssl_protocols TLSv1 TLSv1.1 TLSv1.2 TLSv1.3;")
	}
	last := c.lastArgument(at)
	switch {
	case at.Name == "ssl_protocols":
		// The new argument goes after any closing quote.
		if strings.IndexByte(`"'`, c.Text[at.File][last.end]) >= 0 {
			last.end++
		}
		last.start, last.text = last.end, " TLSv1.3"
	case strings.EqualFold(at.Arg(0), "MaxProtocol"):
		last.text = "TLSv1.3"
	default:
		last.start, last.text = last.end, ",TLSv1.3"
	}
	return last
}

func (c nginxConfig) lastArgument(d *nginxconf.Directive) splice {
	args, end := c.Spans(d)
	if len(args) == 0 {
		return splice{file: d.File, start: end, end: end}
	}
	return splice{file: d.File, start: args[len(args)-1].Start, end: args[len(args)-1].End}
}

// insert makes a directive the first of a block, on a line of its own if the block has lines.
func (c nginxConfig) insert(block *nginxconf.Directive, directive string) splice {
	text := c.Text[block.File]
	_, brace := c.Spans(block)
	rest, below, _ := strings.Cut(text[brace+1:], "\n")
	if rest = strings.TrimSpace(rest); rest != "" && rest[0] != '#' {
		return splice{block.File, brace + 1, brace + 1, " " + directive}
	}
	return lineAfter(block.File, text, brace, indentOf(below)+directive)
}

// indentOf is that of the first line that is not blank.
func indentOf(text string) string {
	blank := text[:len(text)-len(strings.TrimLeft(text, " \t\r\n"))]
	return blank[strings.LastIndexByte(blank, '\n')+1:]
}
