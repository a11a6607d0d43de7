package stub

import (
	"context"
	"io/fs"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"
)

// IsSocket reports whether an address is that of a Unix socket, with a path or abstract.
func IsSocket(address string) bool {
	return strings.HasPrefix(address, "/") || strings.HasPrefix(address, "@")
}

// resolve gives every address at which the server may look for an upstream.
func resolve(ctx context.Context, address string) ([]string, error) {
	if IsSocket(address) {
		return []string{address}, nil
	}
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return nil, err
	}
	found, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	var addresses []string
	for _, ip := range found {
		addresses = append(addresses, net.JoinHostPort(ip.Unmap().String(), port))
	}
	return addresses, err
}

func open(address string, listen func(network, address string) (net.Listener, error)) (net.Listener, error) {
	if !IsSocket(address) {
		return listen("tcp", address)
	}
	if !filepath.IsAbs(address) {
		return net.Listen("unix", address)
	}
	if err := os.MkdirAll(filepath.Dir(address), 0o755); err != nil {
		return nil, err
	}
	// A twin's root shows the sockets of the real upstreams, which lead nowhere.
	if info, err := os.Lstat(address); err == nil && info.Mode().Type() == fs.ModeSocket {
		_ = os.Remove(address) // If it stays, listening says so.
	}
	listener, err := net.Listen("unix", address)
	if err != nil {
		return nil, err
	}
	// The server's workers run as another user.
	if err := os.Chmod(address, 0o666); err != nil {
		_ = listener.Close()
		return nil, err
	}
	return listener, nil
}

// poolNames gives each address its name. Pools that share an address get one name,
// since a request to either could otherwise seem to change its route by chance.
func poolNames(members []Upstream) map[string]string {
	joined := map[string]string{}
	root := func(name string) string {
		for joined[name] != "" {
			name = joined[name]
		}
		return name
	}
	names := map[string]string{}
	for _, m := range members {
		if other, shared := names[m.Address]; !shared {
			names[m.Address] = m.Name
		} else if a, b := root(other), root(m.Name); a != b {
			joined[b] = a
		}
	}
	pools := map[string][]string{}
	for _, name := range slices.Sorted(maps.Keys(joined)) {
		pools[root(name)] = append(pools[root(name)], name)
	}
	for address, name := range names {
		// The name goes in a header, which must stay small.
		const most = 3
		all := append([]string{root(name)}, pools[root(name)]...)
		slices.Sort(all)
		if names[address] = strings.Join(all[:min(len(all), most)], ", "); len(all) > most {
			names[address] += " and others"
		}
	}
	return names
}

// printable makes text fit for a header, a certificate and a row of a table.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return '?'
	}, text)
}
