package traffic

import "slices"

// SampleTargets keeps limit targets in their order, or one for each listener if that
// is more, and the first that takes a WebSocket. The same targets give the same sample.
func SampleTargets(targets []Target, limit int) []Target {
	sites := make([]Site, len(targets))
	for i, t := range targets {
		// Paths are kinds too: each stands for a kind of location.
		sites[i] = t.Site
		sites[i].Kind += "\x00" + t.Path
	}
	var kept []Target
	webSocket := slices.IndexFunc(targets, func(t Target) bool { return t.WebSocket })
	for i, taken := range sample(sites, limit) {
		if taken || i == webSocket {
			kept = append(kept, targets[i])
		}
	}
	return kept
}

// sample says which sites to take: one of each listener whatever the limit, then
// one of each kind on each listener, and then others.
func sample(sites []Site, limit int) []bool {
	taken, count := make([]bool, len(sites)), 0
	// spread takes up to n of the sites whose key no taken site has, evenly from first to last.
	spread := func(n int, key func(Site) Site, eligible func(Site) bool) {
		covered := map[Site]bool{}
		for i, site := range sites {
			covered[key(site)] = covered[key(site)] || taken[i]
		}
		var candidates []int
		for i, site := range sites {
			if !covered[key(site)] && eligible(site) {
				covered[key(site)], candidates = true, append(candidates, i)
			}
		}
		n = min(n, len(candidates))
		for k := range n {
			taken[candidates[(k+1)*len(candidates)/n-1]] = true
			count++
		}
	}
	listener := func(s Site) Site { return Site{Listener: s.Listener} }
	every := func(Site) bool { return true }
	// A listener's nameless site is often one that turns everybody away.
	spread(len(sites), listener, func(s Site) bool { return s.Name != "" })
	spread(len(sites), listener, every)
	spread(limit-count, func(s Site) Site { return Site{Listener: s.Listener, Kind: s.Kind} }, every)
	spread(limit-count, func(s Site) Site { return s }, every)
	return taken
}
