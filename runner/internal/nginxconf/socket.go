package nginxconf

import "slices"

// Socket is a listen address with the servers that share it.
type Socket struct {
	// Module is http, stream or mail.
	Module, Address string
	Listens         Block
	Servers         []*Server
	// Default has the groups and protocols that apply to all the others.
	Default *Server
}

// Serving is the server whose ciphers and certificates stand for all: the default one, unless it is a catch-all.
func (s *Socket) Serving() *Server {
	if i := slices.IndexFunc(s.Servers, (*Server).Serves); i >= 0 && !s.Default.Serves() {
		return s.Servers[i]
	}
	return s.Default
}

// Option returns the first listen directive that has one of the options.
func (s *Socket) Option(names ...string) *Directive {
	for _, d := range s.Listens {
		if HasOption(d, names...) {
			return d
		}
	}
	return nil
}

func HasOption(listen *Directive, names ...string) bool {
	return slices.ContainsFunc(listen.Args, func(arg string) bool { return slices.Contains(names, arg) })
}

func (s *Socket) SpeaksTLS() bool {
	starts := s.Default.Get("starttls")
	return s.Option("ssl", "quic") != nil || IsOn(s.Default.Get("ssl")) || starts != nil && !IsOff(starts)
}

// Sockets lists those of an http, stream or mail block. Addresses gives those of a listen
// directive, spelt so that the ones that nginx treats as one are equal.
func Sockets(module *Directive, addresses func(listen *Directive) []string) (sockets []*Socket) {
	byAddress := map[string]*Socket{}
	outer := Settings(module.Block)
	for _, d := range module.Block.All("server") {
		host := NewServer(d, outer)
		listens := d.Block.All("listen")
		if len(listens) == 0 {
			listens = Block{{Place: d.Place, Args: []string{"80"}}}
		}
		for _, listen := range listens {
			for _, address := range addresses(listen) {
				s := byAddress[address]
				if s == nil {
					s = &Socket{Module: module.Name, Address: address, Default: host}
					byAddress[address], sockets = s, append(sockets, s)
				}
				s.Listens, s.Servers = append(s.Listens, listen), append(s.Servers, host)
				if HasOption(listen, "default_server", "default") {
					s.Default = host
				}
			}
		}
	}
	return sockets
}
