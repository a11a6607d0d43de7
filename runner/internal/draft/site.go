package draft

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/runner/internal/nginxconf"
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
	workers  *directive
	// listed has every directive that gives a TLS server groups, and lists what each says.
	listed block
	lists  map[*directive]groups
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

// serving is the server whose ciphers and certificates stand for all: the default one, unless it is a catch-all.
func (s *socket) serving() *server {
	if i := slices.IndexFunc(s.servers, (*server).serves); i >= 0 && !s.defaultServer.serves() {
		return s.servers[i]
	}
	return s.defaultServer
}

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

func newSite(config nginxconf.Config) (*site, error) {
	s := &site{Config: config, workers: config.Main.All("worker_processes").Last(), lists: map[*directive]groups{}}
	// A site's own file, or a snippet, is read as the inside of an http block.
	http := &directive{Name: "http", Place: config.Main[0].Place, Block: config.Main}
	modules := slices.Concat(config.Main.All("http"), config.Main.All("stream"), config.Main.All("mail"))
	if len(modules) == 0 {
		s.fragment, modules = true, block{http}
	}
	if err := checkSize(modules); err != nil {
		return nil, err
	}
	for _, module := range modules {
		if module.Name == "http" {
			http = module
		}
		s.sockets = append(s.sockets, slices.DeleteFunc(socketsOf(module), func(s *socket) bool { return !s.speaksTLS() })...)
	}
	if len(s.sockets) == 0 {
		only := &server{directive: http, own: settingsOf(http.Block)}
		s.guessed, s.sockets = true, []*socket{{module: "http", listens: http.Block.All("listen"), servers: []*server{only}, defaultServer: only}}
	}
	s.rehearsed = slices.MaxFunc(s.sockets, func(a, b *socket) int { return cmp.Compare(a.rank(), b.rank()) })
	return s, s.readLists()
}

func checkSize(modules block) error {
	listens := 0
	for _, module := range modules {
		for _, level := range append(module.Block.All("server"), module) {
			if listens += max(len(level.Block.All("listen")), 1); listens > maxListens {
				return overLimit(level.Place, maxListens, "listen directives")
			}
			if len(settingsOf(level.Block)) > maxSettings {
				return overLimit(level.Place, maxSettings, "TLS directives in one block")
			}
		}
	}
	return nil
}

// readLists reads each list of groups once, however many servers share it.
func (s *site) readLists() error {
	byText := map[string]groups{}
	for _, socket := range s.sockets {
		for _, host := range socket.servers {
			for _, at := range host.groupDirectives() {
				if _, read := s.lists[at]; !read {
					text := groupsText(at)
					if len(text) > maxListBytes {
						return overLimit(at.Place, maxListBytes, "characters in a list of groups")
					}
					if _, parsed := byText[text]; !parsed {
						byText[text] = parseGroups(text)
					}
					s.listed, s.lists[at] = append(s.listed, at), byText[text]
				}
				host.list, host.listAt = s.lists[at], at
			}
		}
	}
	return nil
}

// rank is highest for the socket that browsers most likely reach.
func (s *socket) rank() (rank int) {
	for _, likely := range []bool{s.module == "http", !strings.HasPrefix(s.address, "udp "), s.serving().serves(), strings.HasSuffix(s.address, ":443")} {
		if rank *= 2; likely {
			rank++
		}
	}
	return rank
}

func socketsOf(module *directive) (sockets []*socket) {
	byAddress := map[string]*socket{}
	outer := settingsOf(module.Block)
	for _, d := range module.Block.All("server") {
		host := &server{directive: d, own: settingsOf(d.Block), outer: outer}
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
