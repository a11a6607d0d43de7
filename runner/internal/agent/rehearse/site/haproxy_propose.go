package site

import (
	"slices"
	"strings"
)

// turnOn changes the list and the protocols that each bind line, and each entry of its crt-lists, ends up with.
func (c *haproxyConfig) turnOn(a attempt) (splices []splice) {
	shared := c.global("ssl-default-bind-curves")
	for _, s := range c.sections {
		for _, bind := range s.all("bind") {
			if !bind.has("ssl") || s.word(0) != "frontend" && s.word(0) != "listen" {
				continue
			}
			changes, listed := c.changeCurves(bind, a, shared != nil)
			switch list, change := a.groups(shared.word(1), true); {
			case listed:
				splices = append(splices, changes...)
			case change && shared != nil:
				splices = append(splices, shared.replace(1, 1, list))
			case change:
				splices = append(splices, c.addCurves(bind, list))
			}
			settings := append(c.globals.all("ssl-default-bind-options"), bind)
			for _, entry := range c.certificates(s, bind) {
				changes, _ := c.changeCurves(entry.options, a, shared != nil || bind.has("curves"))
				splices, settings = append(splices, changes...), append(settings, entry.options)
			}
			for _, line := range settings {
				splices = append(splices, line.allowTLS13()...)
			}
		}
	}
	return splices
}

// changeCurves rewrites a line's own list, and reports whether it has one that counts. The
// single curve of ecdhe counts only if no list is inherited.
func (*haproxyConfig) changeCurves(line *statement, a attempt, inherits bool) (_ []splice, listed bool) {
	i := line.find("curves")
	if i < 0 && !inherits {
		i = line.find("ecdhe")
	}
	if i < 0 || i+1 == len(line.words) {
		return nil, false
	}
	// HAProxy goes by its own order of groups, unless told otherwise.
	list, change := a.groups(line.word(i+1), true)
	switch {
	case !change:
		return nil, true
	case line.word(i) == "ecdhe":
		return []splice{line.replace(i, i+1, "curves "+list)}, true
	}
	return []splice{line.replace(i+1, i+1, list)}, true
}

// addCurves gives all bind lines a list if the config begins with a global section, and else this one.
func (c *haproxyConfig) addCurves(bind *statement, list string) splice {
	if first := c.sections[0]; first.word(0) == "global" {
		text, at := c.texts[first.file], first.spans[0][0]
		_, below, _ := strings.Cut(text[at:], "\n")
		return lineAfter(first.file, text, at, indentOf(below)+"ssl-default-bind-curves "+list)
	}
	end := bind.spans[len(bind.spans)-1][1]
	return splice{bind.file, end, end, " curves " + list}
}

// replace puts text in place of the words from first to last.
func (s *statement) replace(first, last int, text string) splice {
	return splice{s.file, s.spans[first][0], s.spans[last][1], text}
}

// allowTLS13 changes the options that keep it off, and turns on no older version.
func (s *statement) allowTLS13() (splices []splice) {
	for i, w := range s.words {
		version, forced := strings.CutPrefix(w, "force-tlsv1")
		switch {
		case s.word(i-1) == "ssl-max-ver" && w != "TLSv1.3":
			splices = append(splices, s.replace(i, i, "TLSv1.3"))
		case forced && version != "3":
			splices = append(splices, s.replace(i, i, "ssl-min-ver TLSv1."+version))
		case w == "no-tlsv13" && slices.Equal(s.words, []string{"ssl-default-bind-options", w}):
			splices = append(splices, s.replace(0, 1, ""))
		case w == "no-tlsv13" && i > 0:
			splices = append(splices, splice{file: s.file, start: s.spans[i-1][1], end: s.spans[i][1]})
		}
	}
	return splices
}
