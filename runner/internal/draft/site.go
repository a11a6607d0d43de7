package draft

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/runner/internal/draft/nginxconf"
)

type (
	block     = nginxconf.Block
	directive = nginxconf.Directive
)

// site is what a config says about TLS.
type site struct {
	nginxconf.Config
	// sockets are those that speak TLS, and rehearsed is the one that the arms copy.
	sockets   []*socket
	rehearsed *socket
	// guessed says that no server listens for TLS, so that the http block stands for one.
	guessed bool
	// fragment says that the config is a site's own file or a snippet.
	fragment bool
}

// unreadIncludes lists the includes that were not given and may hold settings.
func (s *site) unreadIncludes() block {
	stock := []string{"mime.types", "fastcgi_params", "proxy_params", "scgi_params", "uwsgi_params"}
	return slices.DeleteFunc(slices.Clone(s.Unread), func(include *directive) bool { return slices.Contains(stock, path.Base(include.Arg(0))) })
}

// complete reports whether a setting that is not in the config is known to be absent.
func (s *site) complete() bool {
	return !s.fragment && len(s.unreadIncludes()) == 0 && len(s.Stray) == 0
}

// socket is a listen address with the servers that share it.
type socket struct {
	// module is http, stream or mail.
	module, address string
	listens         block
	servers         []*server
	// defaultServer has the groups and protocols that apply to all the others.
	defaultServer *server
}

// server is a server block within the block that it inherits from.
type server struct {
	*directive
	outer block
}

// all returns a setting's directives from the innermost level that has any.
func (s *server) all(name string) block {
	if own := s.Block.All(name); len(own) > 0 {
		return own
	}
	return s.outer.All(name)
}

func (s *server) get(name string) *directive { return s.all(name).Last() }

// command returns the last ssl_conf_command with one of the names.
func (s *server) command(names ...string) (found *directive) {
	for _, d := range s.all("ssl_conf_command") {
		if slices.Contains(names, strings.ToLower(d.Arg(0))) {
			found = d
		}
	}
	return found
}

// groups returns the list in force, and its directive if there is one. A list
// that was wrapped has several arguments.
func (s *server) groups() (groups, *directive) {
	if d := s.command("groups", "curves"); d != nil {
		return parseGroups(strings.Join(d.Args[1:], "")), d
	}
	if d := s.get("ssl_ecdh_curve"); d != nil {
		return parseGroups(strings.Join(d.Args, "")), d
	}
	return nil, nil
}

// protocols says which versions are on, and which directive, if any, decides about TLS 1.3.
type protocols struct {
	older, tls12, tls13 bool
	by                  *directive
}

func (s *server) protocols(b *buildInfo) protocols {
	p := protocols{older: b.older("1.27.3"), tls12: true, tls13: !b.older("1.23.4") || b.patchedForTLS13()}
	if set := s.all("ssl_protocols"); len(set) > 0 {
		var words string
		for _, d := range set {
			words += strings.ToLower(strings.Join(d.Args, ""))
		}
		p = protocols{tls12: strings.Contains(words, "tlsv1.2"), tls13: strings.Contains(words, "tlsv1.3"), by: set.Last()}
		p.older = strings.NewReplacer("tlsv1.2", "", "tlsv1.3", "").Replace(words) != ""
	}
	if d := s.command("maxprotocol"); strings.HasPrefix(d.Arg(1), "TLSv1") && d.Arg(1) != "TLSv1.3" {
		p.tls13, p.by = false, d
	}
	if d := s.command("protocol"); strings.Contains(d.Arg(1), "-TLSv1.3") {
		p.tls13, p.by = false, d
	}
	if s.command("minprotocol").Arg(1) == "TLSv1.3" {
		p.older, p.tls12 = false, false
	}
	return p
}

func (s *server) tickets() bool { return !isOff(s.get("ssl_session_tickets")) }

func (s *server) sharedCache() bool {
	d := s.get("ssl_session_cache")
	return strings.HasPrefix(d.Arg(0), "shared:") || strings.HasPrefix(d.Arg(1), "shared:")
}

func isOn(d *directive) bool  { return strings.EqualFold(d.Arg(0), "on") }
func isOff(d *directive) bool { return strings.EqualFold(d.Arg(0), "off") }

// option returns the first listen directive that has one of the options.
func (s *socket) option(names ...string) *directive {
	for _, d := range s.listens {
		if hasOption(d, names...) {
			return d
		}
	}
	return nil
}

func hasOption(listen *directive, names ...string) bool {
	return slices.ContainsFunc(listen.Args, func(arg string) bool { return slices.Contains(names, arg) })
}

func (s *socket) speaksTLS() bool {
	starts := s.defaultServer.get("starttls")
	return s.option("ssl", "quic") != nil || isOn(s.defaultServer.get("ssl")) || starts != nil && !isOff(starts)
}

func newSite(config nginxconf.Config) *site {
	s := &site{Config: config}
	// A site's own file, or a snippet, is read as the inside of an http block.
	http := &directive{Name: "http", Place: config.Main[0].Place, Block: config.Main}
	modules := slices.Concat(config.Main.All("http"), config.Main.All("stream"), config.Main.All("mail"))
	if len(modules) == 0 {
		s.fragment, modules = true, block{http}
	}
	for _, module := range modules {
		if module.Name == "http" {
			http = module
		}
		s.sockets = append(s.sockets, slices.DeleteFunc(socketsOf(module), func(s *socket) bool { return !s.speaksTLS() })...)
	}
	if len(s.sockets) == 0 {
		only := &server{directive: http}
		s.guessed, s.sockets = true, []*socket{{module: "http", listens: http.Block.All("listen"), servers: []*server{only}, defaultServer: only}}
	}
	s.rehearsed = slices.MaxFunc(s.sockets, func(a, b *socket) int { return cmp.Compare(a.rank(), b.rank()) })
	return s
}

// rank is highest for the socket that browsers most likely reach.
func (s *socket) rank() (rank int) {
	for _, likely := range []bool{s.module == "http", !strings.HasPrefix(s.address, "udp "), strings.HasSuffix(s.address, ":443")} {
		if rank *= 2; likely {
			rank++
		}
	}
	return rank
}

func socketsOf(module *directive) (sockets []*socket) {
	byAddress := map[string]*socket{}
	// Servers are left out of what they inherit, since there may be thousands.
	outer := slices.DeleteFunc(slices.Clone(module.Block), func(d *directive) bool { return d.Block != nil })
	for _, d := range module.Block.All("server") {
		host := &server{d, outer}
		listens := d.Block.All("listen")
		if len(listens) == 0 {
			listens = block{{Place: d.Place, Args: []string{"80"}}}
		}
		for _, listen := range listens {
			address := addressOf(listen)
			s := byAddress[address]
			if s == nil {
				s = &socket{module: module.Name, address: address, defaultServer: host}
				byAddress[address], sockets = s, append(sockets, s)
			}
			s.listens, s.servers = append(s.listens, listen), append(s.servers, host)
			if hasOption(listen, "default_server", "default") {
				s.defaultServer = host
			}
		}
	}
	return sockets
}

// addressOf normalises an address, so that those which nginx treats as one are equal.
func addressOf(listen *directive) string {
	address := strings.ToLower(listen.Arg(0))
	switch {
	case strings.Trim(address, "0123456789") == "":
		address = "*:" + address
	case !strings.Contains(address, ":") || strings.HasSuffix(address, "]"):
		address += ":80"
	}
	if port, wild := strings.CutPrefix(address, "0.0.0.0:"); wild {
		address = "*:" + port
	}
	if hasOption(listen, "quic", "udp") {
		return "udp " + address
	}
	return address
}
