package rehearse

import (
	"maps"
	"net/netip"
	"slices"

	"github.com/prometheus/procfs"

	"github.com/pqlab/pqlab/runner/internal/agent/rehearse/traffic"
)

// sockets has the listener of each listening TCP socket, by inode.
type sockets map[uint64]string

// listeningSockets leaves out those that are no site's.
func listeningSockets(sites []traffic.Site) (sockets, error) {
	const listening = 10
	proc, err := procfs.NewDefaultFS()
	if err != nil {
		return nil, err
	}
	tcp4, err := proc.NetTCP() //nolint:staticcheck // Netlink needs a module that a kernel may lack.
	tcp6, _ := proc.NetTCP6()  //nolint:staticcheck // As above. A kernel may lack IPv6 too.
	found := sockets{}
	for _, row := range append(tcp4, tcp6...) {
		ip, _ := netip.AddrFromSlice(row.LocalAddr)
		listener := netip.AddrPortFrom(ip.Unmap(), uint16(row.LocalPort)).String()
		if row.St == listening && slices.ContainsFunc(sites, func(s traffic.Site) bool { return s.Listener == listener }) {
			found[row.Inode] = listener
		}
	}
	return found, err
}

// closed lists the listeners that have lost a socket since. The kernel resets the connections that
// wait in such a socket's queue. A light load seldom has one there, and production's often does.
func (before sockets) closed(sites []traffic.Site) ([]string, error) {
	now, err := listeningSockets(sites)
	maps.DeleteFunc(before, func(inode uint64, _ string) bool { return now[inode] != "" })
	return slices.Compact(slices.Sorted(maps.Values(before))), err
}
