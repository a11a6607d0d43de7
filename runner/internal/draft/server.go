package draft

import (
	"slices"
	"strings"
)

// server is a server block's settings, and those of the block that it inherits from.
type server struct {
	*directive
	own, outer block
	// list is the groups in force, and listAt their directive if there is one.
	list   groups
	listAt *directive
}

// settingsOf picks the directives that a server is asked for, since it may have thousands of others.
func settingsOf(b block) (settings block) {
	for _, d := range b {
		if strings.HasPrefix(d.Name, "ssl") || d.Name == "http2" || d.Name == "starttls" || d.Name == "return" {
			settings = append(settings, d)
		}
	}
	return settings
}

// all returns a setting's directives from the innermost level that has any.
func (s *server) all(name string) block {
	if own := s.own.All(name); len(own) > 0 {
		return own
	}
	return s.outer.All(name)
}

func (s *server) get(name string) *directive { return s.all(name).Last() }

// commands returns each ssl_conf_command with one of the names. nginx applies them in
// order, after its own directives.
func (s *server) commands(names ...string) block {
	return slices.DeleteFunc(s.all("ssl_conf_command"), func(d *directive) bool { return !slices.Contains(names, strings.ToLower(d.Arg(0))) })
}

// groupDirectives lists those that set the groups. The last prevails.
func (s *server) groupDirectives() block {
	return append(s.all("ssl_ecdh_curve"), s.commands("groups", "curves")...)
}

// groupsText is the list of such a directive. One that was wrapped has several arguments.
func groupsText(d *directive) string {
	if d.Name == "ssl_conf_command" {
		return strings.Join(d.Args[1:], "")
	}
	return strings.Join(d.Args, "")
}

// switched applies the commands that turn things on and off by name, as "-ALL,TLSv1.3" does.
// It also returns the last one that named the thing.
func (s *server) switched(on bool, command string, names ...string) (_ bool, by *directive) {
	for _, d := range s.commands(command) {
		for word := range strings.SplitSeq(d.Arg(1), ",") {
			if word = strings.ToLower(strings.TrimSpace(word)); slices.Contains(names, strings.TrimLeft(word, "+-")) {
				on, by = word[0] != '-', d
			}
		}
	}
	return on, by
}

// protocols says which versions are on.
type protocols struct {
	older, tls12, tls13 bool
	// off has the directives that each keep TLS 1.3 off. The server's own stands for nginx's default.
	off block
}

func (s *server) protocols(b *buildInfo) protocols {
	p, by := protocols{older: b.older("1.27.3"), tls12: true, tls13: !b.older("1.23.4") || b.patchedForTLS13()}, s.directive
	if set := s.all("ssl_protocols"); len(set) > 0 {
		var words string
		for _, d := range set {
			words += strings.ToLower(strings.Join(d.Args, ""))
		}
		p, by = protocols{tls12: strings.Contains(words, "tlsv1.2"), tls13: strings.Contains(words, "tlsv1.3")}, set.Last()
		p.older = strings.Count(words, "tlsv1.2")+strings.Count(words, "tlsv1.3") < strings.Count(words, "v")
	}
	var command *directive
	p.tls12, _ = s.switched(p.tls12, "protocol", "all", "tlsv1.2")
	if p.tls13, command = s.switched(p.tls13, "protocol", "all", "tlsv1.3"); command != nil {
		by = command
	}
	if !p.tls13 {
		p.off = block{by}
	}
	if ceiling := s.commands("maxprotocol").Last(); strings.HasPrefix(ceiling.Arg(1), "TLSv1") && ceiling.Arg(1) != "TLSv1.3" {
		p.tls12, p.tls13, p.off = p.tls12 && ceiling.Arg(1) == "TLSv1.2", false, append(p.off, ceiling)
	}
	if s.commands("minprotocol").Last().Arg(1) == "TLSv1.3" {
		p.older, p.tls12 = false, false
	}
	return p
}

// serverOrder reports whether the server's order of groups counts, and not the client's.
func (s *server) serverOrder() bool {
	on, _ := s.switched(isOn(s.get("ssl_prefer_server_ciphers")), "options", "serverpreference")
	return on
}

func (s *server) tickets() bool {
	on, _ := s.switched(!isOff(s.get("ssl_session_tickets")), "options", "sessionticket")
	return on
}

func (s *server) sharedCache() bool {
	d := s.get("ssl_session_cache")
	return strings.HasPrefix(d.Arg(0), "shared:") || strings.HasPrefix(d.Arg(1), "shared:")
}

// failsHandshakes recognises the two ways in which a catch-all turns away unknown names.
func (s *server) failsHandshakes() bool {
	return isOn(s.get("ssl_reject_handshake")) || slices.Contains([]string{"aNULL", "eNULL", "NULL"}, s.get("ssl_ciphers").Arg(0))
}

// serves is false for a catch-all.
func (s *server) serves() bool {
	return !s.failsHandshakes() && s.own.All("return").Last().Arg(0) != "444"
}

func isOn(d *directive) bool  { return strings.EqualFold(d.Arg(0), "on") }
func isOff(d *directive) bool { return strings.EqualFold(d.Arg(0), "off") }
