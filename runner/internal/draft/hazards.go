package draft

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// warning says what will happen and how to avoid it, for each place that causes it.
type warning struct {
	places []string
	text   string
}

func (w warning) String() string { return listAtMost(w.places, 5) + ": " + w.text }

func (d *drafter) warn(at *directive, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	i := slices.IndexFunc(d.warnings, func(w warning) bool { return w.text == text })
	if i < 0 {
		i, d.warnings = len(d.warnings), append(d.warnings, warning{text: text})
	}
	d.warnings[i].places = append(d.warnings[i].places, place(at.Place))
}

func (d *drafter) warnOfHazards() {
	const cure = "Give the output of nginx -T, which has every file."
	for _, include := range d.site.unreadIncludes() {
		d.warn(include, "this include was not read, and may hold settings and hazards. %s", cure)
	}
	for _, stray := range d.site.Stray {
		d.warn(&directive{Place: stray}, "nothing in the dump includes this file, so it was not read. "+
			"Give the dump from its first line; if this file's heading is a comment in another file, delete that line.")
	}
	if d.site.fragment {
		d.warn(d.site.Main[0], "this is a part of a config, and the http block around it may hold settings and hazards. %s", cure)
	}
	for _, check := range []func(*socket){d.checkProtocols, d.checkGroups, d.checkNamedServers, d.checkReuseport, d.checkSessions} {
		for _, s := range d.site.sockets {
			check(s)
		}
	}
	d.checkLongConnections()
	d.checkLog()
	if !d.build.hasMLKEM() {
		d.checkSwap()
	}
}

func (d *drafter) checkProtocols(s *socket) {
	const harm = "and post-quantum key exchange needs it, so no client will get any here."
	servers := []*server{s.defaultServer}
	// Since this release a named server's own protocols count.
	if d.build != nil && !d.build.older("1.29.2") {
		servers = s.servers
	}
	for _, host := range servers {
		switch p := host.protocols(d.build); {
		case p.tls13:
		case p.by == nil:
			d.warn(host.directive, "TLS 1.3 is off by default before nginx 1.23.4, unless your distro patched that, %s Add ssl_protocols TLSv1.2 TLSv1.3.", harm)
		case p.by.Name == "ssl_conf_command":
			d.warn(p.by, "TLS 1.3 is off, %s Remove this command.", harm)
		default:
			d.warn(p.by, "TLS 1.3 is off, %s Add TLSv1.3 to ssl_protocols.", harm)
		}
	}
}

func (d *drafter) checkGroups(s *socket) {
	list, at := s.defaultServer.groups()
	if len(list) == 0 && d.build.usesCryptoPolicy() {
		d.warn(cmp.Or(at, s.defaultServer.directive), "the groups are left to the system's crypto policy, and on RHEL 9 the default one keeps PQ off even with OpenSSL 3.5. "+
			"With that OpenSSL, write ssl_ecdh_curve %s, as the matrix does, or set the policy DEFAULT:PQ and restart.", policyGroups().withHybrid())
	}
	if at == nil {
		return
	}
	cure := "ssl_ecdh_curve " + list.withHybrid().String()
	if at.Name == "ssl_conf_command" {
		cure = strings.Replace(cure, "ssl_ecdh_curve", "ssl_conf_command Groups", 1)
		if curve := s.defaultServer.get("ssl_ecdh_curve"); curve != nil {
			d.warn(curve, "this list has no effect, and nor will a change to it: the ssl_conf_command at %s overrides it. Keep only one of the two.", place(at.Place))
		}
	}
	const rollback = "An OpenSSL before 3.5 refuses a list that names the hybrid, so a rollback of the binary alone fails and leaves files that cannot start. " +
		"Put the old config back with the old binary, or leave the groups at auto, which both accept."
	switch {
	case len(list) == 0:
	case !list.namesPostQuantum() && d.build.hasMLKEM():
		d.warn(at, "this list of groups is classical, and keeps PQ off though your OpenSSL has it. Write %s, and reload.", cure)
	case !list.namesPostQuantum():
		d.warn(at, "this list of groups is classical, so the upgrade alone will not turn PQ on. Write %s with the new binary.", cure)
		d.warn(at, "once the hybrid is in this list, mind the way back. %s", rollback)
	case !list.prefersHybrid():
		d.warn(at, "this list does not put %s, which browsers send, before the classical groups, so they may stay classical. Write %s.", hybrid, cure)
		fallthrough
	default:
		if list.needsPostQuantum() {
			d.warn(at, "this list names a post-quantum group. %s", rollback)
		}
		if len(list.classical()) == 0 && !list.has(builtIn) {
			d.warn(at, "this list has no classical group, so a client without ML-KEM cannot connect. Add X25519:prime256v1 at its end.")
		} else if list.prefersHybrid() && !list.has(builtIn) && !slices.ContainsFunc(list, func(g group) bool { return g.tuple }) {
			d.warn(at, "with this flat list, a client that supports the hybrid but sends only a classical share stays classical. "+
				"Put a / after the hybrid to ask it for another share, at the price of a round trip.")
		}
	}
}

func (d *drafter) checkNamedServers(s *socket) {
	effective, setBy := s.defaultServer.groups()
	for _, host := range s.servers {
		list, at := host.groups()
		switch {
		case at == nil || at == setBy:
		case !effective.prefersHybrid() && (list.namesPostQuantum() || len(list) == 0):
			d.warn(at, "PQ is allowed only on a server that is not the default for its address. The default server's groups rule every name, "+
				"so there will be no error and no PQ. Set the groups in the server at %s.", place(s.defaultServer.Place))
		case len(list) > 0 && !list.namesPostQuantum():
			d.warn(at, "this classical list has no effect while the server at %s is the default for its address. "+
				"If this server becomes the default, the upgrade alone will not turn PQ on. Remove the list, or add the hybrid here too.", place(s.defaultServer.Place))
		}
	}
}

func (d *drafter) checkReuseport(s *socket) {
	const harm = "a swap or reload to fewer workers stalls and resets connections."
	listen, workers := s.option("reuseport"), d.site.Main.All("worker_processes").Last()
	switch {
	case listen == nil || workers == nil || workers.Arg(0) == "1":
	case workers.Arg(0) == "auto":
		d.warn(listen, "with reuseport, %s worker_processes auto (%s) gives fewer if the machine has lost CPUs. Write the present number there.", harm, place(workers.Place))
	default:
		d.warn(listen, "with reuseport, %s Keep worker_processes (%s) as it is during the change and any rollback.", harm, place(workers.Place))
	}
}

func (d *drafter) checkSessions(s *socket) {
	host, step := s.defaultServer, "swap"
	if d.build.hasMLKEM() {
		step = "reload"
	}
	// Shared memory outlives a reload, and since this release holds the keys of tickets.
	kept := step == "reload" && host.sharedCache() && (!host.tickets() || !d.build.older("1.23.2"))
	const harm = "every client makes a full handshake after the %s, and CPU rises for a while."
	switch {
	case kept || d.site.guessed:
	case host.tickets() && host.get("ssl_session_ticket_key") == nil:
		d.warn(cmp.Or(host.get("ssl_session_tickets"), host.directive), "there is no ssl_session_ticket_key, so "+harm+
			" Set one beforehand and rotate it, or make the change off peak.", step)
	case !host.tickets() && host.sharedCache():
		d.warn(host.get("ssl_session_cache"), "a new master starts with an empty session cache, so "+harm+" Make the change off peak.", step)
	}
}

// longTime is a time-out of five minutes or more.
var longTime = regexp.MustCompile(`^(?:\d+[hdwMy].*|(?:[5-9]|\d{2,})m(?:\d.*)?|(?:[3-9]\d\d|\d{4,})s?)$`)

func (d *drafter) checkLongConnections() {
	if limit := d.site.Main.All("worker_shutdown_timeout").Last(); limit != nil && duration(limit.Arg(0)) > 0 {
		return
	}
	for _, at := range d.site.Main.Find(func(at *directive) bool {
		switch at.Name {
		case "proxy_set_header":
			return strings.EqualFold(at.Arg(0), "upgrade")
		case "proxy_read_timeout", "fastcgi_read_timeout", "uwsgi_read_timeout":
			return longTime.MatchString(at.Arg(0))
		case "stream", "mail":
			return len(at.Block.All("server")) > 0
		}
		return at.Name == "grpc_pass"
	}) {
		d.warn(at, "connections here may last for hours, and there is no worker_shutdown_timeout. Old workers stay until the last one ends, "+
			"and an old master that stays blocks the next swap. Set worker_shutdown_timeout and reload beforehand; it cuts those connections.")
	}
}

func (d *drafter) checkLog() {
	if !d.build.older("1.27.5") {
		return
	}
	curve := regexp.MustCompile(`\$\{?ssl_curve\b`)
	for _, at := range d.site.Main.Find(func(at *directive) bool { return slices.ContainsFunc(at.Args, curve.MatchString) }) {
		d.warn(at, "up to nginx 1.27.4, $ssl_curve gives the hybrid as 0x11ec, so whatever looks for its name finds none. Match both.")
	}
}

// checkSwap finds what hinders a change of binary.
func (d *drafter) checkSwap() {
	for _, at := range d.site.Main {
		switch {
		case at.Name == "daemon" && isOff(at), at.Name == "master_process" && isOff(at):
			d.warn(at, "only a master that is a daemon can be swapped live: this one ignores WINCH, and its supervisor takes its exit for the end. Replace the instance or container instead.")
		case at.Name == "load_module":
			d.warn(at, "a new binary refuses a module that was built for another version of nginx, or with other flags and no --with-compat. Run nginx -t with the new binary before the swap.")
		}
	}
}
