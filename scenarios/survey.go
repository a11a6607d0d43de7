package scenarios

import "slices"

// The kinds of client in a survey, which tells who gets which group from a server.
const (
	ClientPQBrowser  = "pq-browser"
	ClientClassical  = "classical"
	ClientTLS12      = "tls1.2"
	ClientNoShare    = "no-share"
	ClientSplitHello = "split-hello"
	ClientNISTOnly   = "nist-only"
	ClientRSAOnly    = "rsa-only"
)

// SurveyClients lists the kinds of client, and then one client for each group,
// which offers only that group and has its canonical name.
func SurveyClients() []string {
	clients := []string{ClientPQBrowser, ClientClassical, ClientTLS12, ClientNoShare, ClientSplitHello, ClientNISTOnly, ClientRSAOnly}
	for _, g := range knownGroups() {
		clients = append(clients, g.name)
	}
	return clients
}

// Arms names the arms that production passes through, in that order.
func (d *Decision) Arms() []string {
	if d.Today == "" {
		return []string{d.From, d.To}
	}
	return []string{d.Today, d.From, d.To}
}

func parseMayDrop(n *node) []string {
	if isNone(n) {
		return nil
	}
	isBrowser := func(client string) bool { return client == ClientPQBrowser || client == ClientSplitHello }
	return distinct(n, func(item *node) string {
		name, _ := CanonicalGroup(item.Text(""))
		known := SurveyClients()
		if i := indexFolded(known, name); i >= 0 {
			name = known[i]
		}
		switch {
		case isBrowser(name):
			item.Failf("the change is made for client %s, so it cannot be dropped (remove it from may_drop)", name)
		case !slices.Contains(known, name):
			item.Failf("unknown client %.60q (%s)", name, hint(name, slices.DeleteFunc(known, isBrowser)))
		}
		return name
	})
}
