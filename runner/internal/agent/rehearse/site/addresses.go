package site

import (
	"cmp"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/samber/lo"
)

// siteBuilder collects a site, and holds what is the same for every server: how addresses are spelt and reached.
type siteBuilder struct {
	Site
	// hosts is /etc/hosts. Nothing here asks DNS.
	hosts map[string][]netip.Addr
}

func newSiteBuilder() *siteBuilder {
	b := &siteBuilder{hosts: map[string][]netip.Addr{}}
	text, _ := os.ReadFile("/etc/hosts")
	for line := range strings.Lines(string(text)) {
		line, _, _ = strings.Cut(line, "#")
		words := strings.Fields(strings.ToLower(line))
		if ip, err := netip.ParseAddr(word(words, 0)); err == nil {
			for _, name := range words[1:] {
				b.hosts[name] = append(b.hosts[name], ip)
			}
		}
	}
	return b
}

func (b *siteBuilder) note(file string, line int, text string) {
	b.Notes = append(b.Notes, fmt.Sprintf("%s:%d: %s", file, line, text))
}

func (b *siteBuilder) lookUp(host string) []netip.Addr {
	if ip, err := netip.ParseAddr(host); err == nil {
		return []netip.Addr{ip.Unmap()}
	}
	return lo.Uniq(b.hosts[strings.ToLower(host)])
}

// sockets gives those of a host and a port, or a range of ports.
func (b *siteBuilder) sockets(network, host, ports string) (sockets []Socket) {
	var hosts []string
	for _, ip := range b.lookUp(host) {
		hosts, b.Addresses = append(hosts, ip.String()), append(b.Addresses, ip)
	}
	if len(hosts) == 0 {
		hosts, b.Hosts = []string{host}, append(b.Hosts, strings.ToLower(host))
	}
	from, to, _ := strings.Cut(ports, "-")
	first, _ := strconv.ParseUint(from, 10, 16)
	last, _ := strconv.ParseUint(to, 10, 16)
	for _, host := range hosts {
		for port := first; port <= max(first, last); port++ {
			sockets = append(sockets, Socket{network, net.JoinHostPort(host, strconv.FormatUint(port, 10))})
		}
	}
	return sockets
}

// cannotAsk notes the first reason for which a survey of the listener is not whole.
func (b *siteBuilder) cannotAsk(listener, why string) {
	if b.Unasked == nil {
		b.Unasked = map[string]string{}
	}
	b.Unasked[listener] = cmp.Or(b.Unasked[listener], why)
}

// mustResolve notes a host that the server looks up.
func (b *siteBuilder) mustResolve(host string) {
	if host != "" && len(b.lookUp(host)) == 0 {
		b.Hosts = append(b.Hosts, strings.ToLower(host))
	}
}

// sendsFrom notes a source address.
func (b *siteBuilder) sendsFrom(host string) { b.Addresses = append(b.Addresses, b.lookUp(host)...) }

func (b *siteBuilder) addResolver(host, port string) {
	b.mustResolve(host)
	number, _ := strconv.ParseUint(port, 10, 16)
	for _, ip := range b.lookUp(host) {
		b.Resolvers = append(b.Resolvers, netip.AddrPortFrom(ip, uint16(number)))
	}
}

func (b *siteBuilder) addUpstream(name string, at Socket, tls bool) {
	if host, _, err := net.SplitHostPort(at.Address); err == nil && at.Network != "unix" {
		b.mustResolve(host)
	}
	b.Upstreams = append(b.Upstreams, Upstream{Name: cmp.Or(name, at.String()), Socket: at, TLS: tls})
}

func (b *siteBuilder) finish() Site {
	taken := setOf(b.Internal)
	for _, l := range b.Listeners {
		taken[l.Socket] = true
	}
	for i := range b.Listeners {
		b.Listeners[i].Dial = cmp.Or(b.Listeners[i].Dial, b.dial(b.Listeners[i].Socket, taken))
	}
	b.Addresses = slices.DeleteFunc(lo.Uniq(b.Addresses), func(ip netip.Addr) bool { return ip.IsLoopback() || ip.IsUnspecified() })
	own := setOf(b.Addresses)
	b.Upstreams = slices.DeleteFunc(lo.Uniq(b.Upstreams), func(u Upstream) bool { return b.isListener(u.Socket, taken, own) })
	for i, file := range b.Files {
		b.Files[i] = realPath(file)
	}
	slices.Sort(b.Files)
	b.Files, b.Logs, b.Notes = slices.Compact(b.Files), lo.Uniq(b.Logs), lo.Uniq(b.Notes)
	b.Hosts, b.Resolvers = lo.Uniq(b.Hosts), lo.Uniq(b.Resolvers)
	return b.Site
}

// dial finds, for a wildcard, an address that no other listener has.
func (b *siteBuilder) dial(s Socket, taken map[Socket]bool) string {
	at, err := netip.ParseAddrPort(s.Address)
	if err != nil || !at.Addr().IsUnspecified() {
		return s.Address
	}
	ip := netip.IPv6Loopback()
	if at.Addr().Is4() {
		ip = netip.AddrFrom4([4]byte{127, 0, 0, 1})
	}
	for taken[Socket{s.Network, netip.AddrPortFrom(ip, at.Port()).String()}] {
		if ip == netip.IPv6Loopback() {
			// IPv6 has only one loopback address.
			ip = netip.MustParseAddr("2001:db8:fffe::")
		}
		ip = ip.Next()
	}
	b.Addresses = append(b.Addresses, ip)
	return netip.AddrPortFrom(ip, at.Port()).String()
}

// isListener reports whether the server reaches itself at an address.
func (b *siteBuilder) isListener(s Socket, taken map[Socket]bool, own map[netip.Addr]bool) bool {
	host, port, _ := net.SplitHostPort(s.Address)
	return taken[s] || slices.ContainsFunc(b.lookUp(host), func(ip netip.Addr) bool {
		exact := Socket{s.Network, net.JoinHostPort(ip.String(), port)}
		return taken[exact] || taken[exact.wildcard()] && (ip.IsLoopback() || own[ip])
	})
}
