package hostsfile

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/scenarios/yamlfile"
)

// FuzzHost reads all of a host's values that go to ssh or to the host. It stops
// short of ssh and of local files, so that a fuzzer cannot name any.
func FuzzHost(f *testing.F) {
	f.Add("{host: 'me@[::1]:22', jump: [a, 'b,c'], dir: ~/x y, cpus: '0-3,8', address: Web, hourly_usd: $0.2}")
	f.Add("host: a\r\nuser: $(id)\r\nport: '22'\r\ndir: a/../..\r\nhost_key: " + someHostKey)
	place := regexp.MustCompile(`^hosts\.yaml:\d+:\d+: `)
	f.Fuzz(func(t *testing.T, text string) {
		root, err := yamlfile.Parse("hosts.yaml", []byte(text))
		if err != nil {
			return
		}
		fields := root.Fields("host!", "user", "port", "jump", "host_key", "address", "dir", "cpus", "hourly_usd")
		words := append(openSSH{}.arguments(readDestination(fields)), address(fields["address"]))
		dir, set, usd := remoteFolder(fields["dir"], "pqlab"), cpus(fields["cpus"]), price(fields["hourly_usd"])
		keys := hostKeys(fields["host_key"])
		if err := root.Err(); err != nil {
			if !place.MatchString(err.Error()) {
				t.Errorf("the error names no place: %v", err)
			}
			return
		}
		for _, word := range words {
			if strings.ContainsAny(word, " \n\t;&|$`'\"\\<>(){}*?") || strings.HasPrefix(word, "-") && !slices.Contains([]string{"-J", "-l", "-p"}, word) {
				t.Errorf("%q could act as an option or a command", word)
			}
		}
		if dir == "." || dir == "/" || slices.Contains(strings.Split(dir, "/"), "..") {
			t.Errorf("accepted the folder %q", dir)
		}
		if slices.ContainsFunc(set, func(cpu int) bool { return cpu < 0 || cpu > maxCPU }) || !(usd >= 0) || strings.Contains(strings.Join(keys, ""), "\n") {
			t.Errorf("accepted CPUs %v, price %v and keys %q", set, usd, keys)
		}
	})
}
