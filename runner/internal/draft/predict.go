package draft

import (
	"slices"

	"github.com/pqlab/pqlab/scenarios/catalog"
)

// identifyLibraries sets the library that runs today, and the one that runs after the change.
func (d *drafter) identifyLibraries() {
	if d.build != nil {
		d.library.openssl = d.build.openssl
	}
	d.library.mlkem, _ = catalog.OpenSSL().MLKEM(d.library.openssl)
	if d.site != nil {
		// nginx -T prints nothing unless the library took the config. A plain file may be
		// a plan, so it is believed only where no version says otherwise.
		d.library.tookConfig = d.site.Dump || d.library.openssl == ""
		for _, list := range d.site.lists {
			named := slices.ContainsFunc(list, func(g group) bool { return g.known && g.postQuantum() && !g.optional() })
			d.library.mlkem = d.library.mlkem || named && d.library.tookConfig && d.library.takes(list)
		}
	}
	if d.next = newLibrary(); d.library.knows("/") {
		d.next = d.library
	}
	d.next.tookConfig = d.reloads() && d.library.tookConfig
}

// reloads reports whether the binary can stay, so that only the config changes.
func (d *drafter) reloads() bool { return d.library.mlkem }

// groupsOf is the list that rules every name on a socket. Where the config leaves it to
// something that may keep PQ off, a classical list stands for that.
func (d *drafter) groupsOf(s *socket) groups {
	switch list := s.defaultServer.list; {
	case len(list) > 0:
		return list
	case d.build.usesCryptoPolicy():
		return classicalDefault()
	case d.reloads() && !d.library.knows("/"):
		// Not every library has X448.
		return classicalDefault().keep(func(g group) bool { return g.canonical != "X448" })
	}
	return nil
}

// refusedLists finds the lists that keep nginx from starting today, even where they have no effect.
func (d *drafter) refusedLists() (refused block) {
	for _, at := range d.site.listed {
		if !d.library.takes(d.site.lists[at]) {
			refused = append(refused, at)
		}
	}
	return refused
}

// ruler is the server whose protocols and options a client meets when it asks for host.
// nginx 1.29.2 began to choose the server before the handshake's version.
func (d *drafter) ruler(s *socket, host *server) *server {
	if d.build != nil && !d.build.older("1.29.2") {
		return host
	}
	return s.defaultServer
}

// predict names the group that a client gets today when it asks for host. It is empty for a refusal.
func (d *drafter) predict(s *socket, host *server, c client) string {
	ruler := d.ruler(s, host)
	switch p := ruler.protocols(d.build); {
	case p.tls13 && c.tls13:
		if group := d.library.gives(c, d.groupsOf(s), ruler.serverOrder()); !c.retries(group) || !d.breaksRetry(s, host) {
			return group
		}
	case p.tls12 && c.tls12:
		served, _ := d.library.load(d.groupsOf(s))
		return firstShared(served.classical(), c.groups, host.serverOrder())
	}
	return ""
}

// breaksRetry reports whether a handshake with a HelloRetryRequest fails. The second ClientHello meets
// the named server's options, and OpenSSL aborts if they lead to another cipher than the first did.
func (d *drafter) breaksRetry(s *socket, host *server) bool {
	return host.serverOrder() != d.ruler(s, host).serverOrder()
}

// onAfterUpgrade reports whether a list, as it is, gives browsers the hybrid once the library has it.
func (d *drafter) onAfterUpgrade(list groups, serverOrder bool) bool {
	return d.next.gives(browser(), list, serverOrder) == hybrid
}

// listIsOn is onAfterUpgrade for every name that a socket serves.
func (d *drafter) listIsOn(s *socket) bool {
	serverOrder := s.defaultServer.serverOrder() || slices.ContainsFunc(s.servers, func(host *server) bool { return d.ruler(s, host).serverOrder() })
	return d.onAfterUpgrade(d.groupsOf(s), serverOrder)
}

// suggestsFIPS reports whether a list serves NIST's groups alone.
func (d *drafter) suggestsFIPS(list groups) bool {
	served, _ := d.next.load(list)
	return len(served) > 0 && !slices.ContainsFunc(served, func(g group) bool { return !g.nist() })
}

// withHybrid puts the hybrid first, where it wins whatever the server's options. The rest stays
// as it is written, so that no group is lost and none that was removed comes back.
func (d *drafter) withHybrid(list groups) groups {
	first := newGroup(hybrid)
	optional := slices.ContainsFunc(list, func(g group) bool { return g.canonical == hybrid && g.optional() })
	if optional || d.suggestsFIPS(list) && (!d.reloads() || d.library.knows("?")) {
		first.marks = "?"
	}
	return append(groups{first}, list.keep(func(g group) bool { return g.canonical != hybrid && (d.next.has(g) || g.optional()) })...)
}
