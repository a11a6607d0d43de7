package draft

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pqlab/pqlab/scenarios/catalog"
)

// design chooses the builds, the arms and the experiments.
func (d *drafter) design() matrix {
	m := matrix{Starter: d.build == nil && d.site == nil, Reload: d.build.hasMLKEM(), PeakRate: d.PeakRate, Cores: d.Cores}
	d.leaveOut("your locations, content and upstreams: the lab answers every request with a few bytes")
	if d.build == nil && !m.Starter {
		d.note("Without --build-info, a recent nginx with OpenSSL 3.0 is assumed.")
		d.leaveOut("your own versions and configure flags")
	}
	m.Nginx, m.OpenSSL, m.NewOpenSSL = d.nginxChoices(), d.opensslChoices(), pinnedOpenSSL(catalog.OpenSSL().MLKEMSince())
	m.Flags, m.LeftOut = d.flags()
	theirs := usualGroups()
	if d.site != nil {
		theirs = d.copySettings(&m)
	} else {
		m.TLS12, m.Tickets, m.Workers = true, true, "auto"
		d.leaveOut("your own TLS and process settings")
		if !m.Starter {
			d.note("Without --config, common settings are assumed and no hazard can be seen.")
		}
	}
	d.chooseGroups(&m, theirs)
	d.chooseKeys(&m)
	return m
}

const (
	// These are the limits of a matrix.
	maxWorkers, maxCiphers, maxGroups = 1024, 2000, 16
	maxShutdown                       = 7 * 24 * time.Hour
)

var cipherList = regexp.MustCompile(`^[\w!+@=.-]+(?::[\w!+@=.-]+)*$`)

// copySettings takes all settings but the groups, which it returns.
func (d *drafter) copySettings(m *matrix) groups {
	s, main := d.site.rehearsed, d.site.Main
	host := s.defaultServer
	if d.site.guessed {
		d.note("No server in the config listens for TLS, so the settings are those at " + place(host.Place) + " and nginx's defaults.")
	}
	m.Source = place(host.Place)
	p := host.protocols(d.build)
	m.TLS12, m.TLS13Off = p.tls12 || !p.tls13, !p.tls13
	m.Reuseport, m.HTTP2 = s.option("reuseport") != nil, s.http2()
	m.Tickets, m.SessionCache = host.tickets(), host.sharedCache()
	m.TicketKey = m.Tickets && host.get("ssl_session_ticket_key") != nil
	m.Workers = "1"
	if workers := main.All("worker_processes").Last().Arg(0); workers == "auto" || len(main.All("events")) == 0 && workers == "" {
		m.Workers = "auto"
	} else if n, err := strconv.Atoi(workers); err == nil {
		m.Workers = strconv.Itoa(min(max(n, 1), maxWorkers))
	}
	if limit := duration(main.All("worker_shutdown_timeout").Last().Arg(0)); limit > 0 {
		m.ShutdownTimeout = limit.String()
	}
	if at := host.get("ssl_ciphers"); at != nil && m.TLS12 {
		ciphers := strings.Join(strings.FieldsFunc(strings.Join(at.Args, ""), func(r rune) bool { return strings.ContainsRune(": ,\t\n", r) }), ":")
		if cipherList.MatchString(ciphers) && len(ciphers) <= maxCiphers && !strings.Contains(ciphers, "PROFILE=") {
			m.Ciphers = ciphers
		} else {
			d.leaveOut("your ssl_ciphers, which only your system can read")
		}
	}
	if m.TLS13Off {
		d.leaveOut("the change from TLS 1.3 off in one step: first add TLSv1.3 to your protocols, or the change gives no PQ")
	}
	list, at := host.groups()
	if at != nil && at.Name == "ssl_conf_command" {
		d.leaveOut("groups set by ssl_conf_command: change that line, since it overrides the lab's ssl_ecdh_curve")
	}
	if len(list) == 0 && d.build.usesCryptoPolicy() {
		d.leaveOut("your system's crypto policy, for which a classical list of groups stands")
		return policyGroups()
	}
	return list
}

var timePart = regexp.MustCompile(`(\d{1,7})\s*(ms|[smhdwMy]|)`)

// duration reads nginx's notation for times.
func duration(text string) (total time.Duration) {
	const day = 24 * time.Hour
	units := map[string]time.Duration{"ms": time.Millisecond, "": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day}
	for _, part := range timePart.FindAllStringSubmatch(text, -1) {
		n, _ := strconv.Atoi(part[1])
		unit := cmp.Or(units[part[2]], maxShutdown)
		n = min(n, int(maxShutdown/unit))
		total = min(total+time.Duration(n)*unit, maxShutdown)
	}
	return total
}

// chooseGroups sets the lists before and after the change.
func (d *drafter) chooseGroups(m *matrix, theirs groups) {
	var unknown []string
	for _, g := range theirs.keep(func(g group) bool { return !g.known() }) {
		unknown = append(unknown, sanitize(g.name))
	}
	if len(unknown) > 0 {
		d.leaveOut("groups that pqlab does not know: " + listAtMost(unknown, 10))
	}
	before, after := theirs.classical(), theirs.withHybrid().keep(group.known)
	after = after[:min(len(after), maxGroups)]
	// The load's client has these groups, and needs one of them.
	if usable := slices.ContainsFunc([]string{"X25519", "P-256", "P-384", "P-521"}, before.has); !usable && (len(theirs) > 0 || m.Reload) {
		before = usualGroups()
	}
	const library = "Your OpenSSL already has ML-KEM"
	// A setting that init cannot see may keep PQ off.
	unless := ""
	if len(theirs) == 0 && d.site != nil && !d.site.complete() {
		unless = ", unless a file that was not given sets the groups"
	} else if len(theirs) == 0 && (d.build == nil || !d.build.ownLibrary()) {
		unless = ", unless the system's openssl.cnf or crypto policy sets the groups"
	}
	switch {
	case m.Reload && d.site == nil:
		d.note(library + ", so at most the config need change.")
	case m.Reload && theirs.prefersHybrid() && !m.TLS13Off:
		d.note(library + " and the server at " + m.Source + " allows it, so nothing need change there" + unless + "; confirm it with pqlab probe. " +
			"The matrix rehearses coming from a classical list and going back to it, and shows what PQ costs you.")
	case m.Reload:
		d.note(library + ", so only the config need change: the matrix rehearses a reload, not a swap.")
	case len(theirs) == 0 && !m.TLS13Off:
		d.note("The server at " + m.Source + " leaves the groups to OpenSSL, so the upgrade alone turns PQ on there" + unless + ". The old binary alone turns it off.")
	case theirs.namesPostQuantum():
		d.note("The config names post-quantum groups that OpenSSL 3.0 lacks, so the arm before the change goes without them.")
	}
	if len(theirs) == 0 && (d.build == nil || !d.build.ownLibrary()) {
		d.leaveOut("your system's openssl.cnf or crypto policy, which can set the groups and keep PQ off")
	}
	m.Before, m.After = before.yaml(), after.yaml()
	if m.Reload && m.TLS13Off && theirs.prefersHybrid() {
		m.Today = m.After
	}
	if m.Reload && theirs.namesPostQuantum() && !theirs.prefersHybrid() {
		d.leaveOut("the post-quantum groups that you serve today: the arm before the change has only classical ones")
	}
	m.TwoSteps, m.Refused = !m.Reload && !theirs.prefersHybrid(), after.needsPostQuantum()
	// Go's client sends shares for these two, so either is taken if the list has it.
	m.X25519 = len(before) == 0 || before.has("X25519")
	m.DearGroups = !m.X25519 && !before.has("P-256")
	m.SureOfHybrid = len(after) == 0 || after[0].canonical() == hybrid || after[0].name == builtIn
}

// chooseKeys sets the chain, and a rate that one core can sign for with room to spare.
func (d *drafter) chooseKeys(m *matrix) {
	m.Certificate, m.Issuers, m.OwnCertificate = d.chain.leaf, d.chain.issuers, d.chain.sameCost
	d.notes = append(d.notes, d.chain.notes...)
	for _, text := range d.chain.notRehearsed {
		d.leaveOut(text)
	}
	cure := "Give your public chain with --certificate."
	if d.Certificate == nil {
		m.Certificate = ecdsaP256
		if strings.Contains(m.Ciphers, "RSA") && !strings.Contains(m.Ciphers, "ECDSA") {
			m.Certificate = rsa2048
		}
		d.leaveOut("your certificate's key and chain")
	} else {
		cure = "The lab cannot make a chain like yours."
	}
	switch {
	case !m.OwnCertificate && d.PeakRate > 0:
		d.note("The report will give no headroom, so with --peak-rate the decision can never be go. " + cure)
	case !m.OwnCertificate && !m.Starter:
		d.note("The report will give no headroom, since the key decides most of a handshake's cost. " + cure)
	case d.PeakRate == 0 && !m.Starter:
		d.note("Headroom is judged only with --peak-rate and --cores.")
	}
	m.Rate = cmp.Or(map[string]int{ecdsaP384: 100, rsa3072: 100, rsa4096: 50}[m.Certificate], 200)
	if m.DearGroups {
		m.Rate = 50
	}
}
