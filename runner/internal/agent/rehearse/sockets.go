package rehearse

import (
	"maps"
	"slices"

	"github.com/pqlab/pqlab/runner/internal/agent/rehearse/site"
	"github.com/pqlab/pqlab/runner/internal/agent/rehearse/traffic"
)

// sockets has the listener of each listening TCP socket, by a name that holds its inode.
type sockets map[string]string

// listeningSockets leaves out those that are no site's.
func listeningSockets(sites []traffic.Site) (sockets, error) {
	all, err := site.ListeningSockets()
	found := sockets{}
	for inode, socket := range all {
		if socket.Network == "tcp" && slices.ContainsFunc(sites, func(s traffic.Site) bool { return s.Listener == socket.Address }) {
			found[inode] = socket.Address
		}
	}
	return found, err
}

// closed lists the listeners that have lost a socket since. The kernel resets the connections that
// wait in such a socket's queue. A light load seldom has one there, and production's often does.
func (before sockets) closed(sites []traffic.Site) ([]string, error) {
	now, err := listeningSockets(sites)
	maps.DeleteFunc(before, func(inode, _ string) bool { return now[inode] != "" })
	return slices.Compact(slices.Sorted(maps.Values(before))), err
}
