package hostsfile

import (
	"errors"
	"fmt"
	"net/netip"
	"strconv"
	"strings"
	"unicode"

	"github.com/pqlab/pqlab/scenarios/yamlfile"
)

// destination is a host as it is named to ssh. Empty parts are left to the
// ssh configuration.
type destination struct {
	user, host, port string
	// jump is in the form of ssh's -J.
	jump string
}

func readDestination(fields map[string]*yamlfile.Node) destination {
	if fields["host"] == nil {
		return destination{}
	}
	to, err := parseDestination(fields["host"].Text(""))
	if err != nil {
		fields["host"].Failf("%v", err)
	}
	if n := fields["user"]; n != nil {
		name := n.Text("")
		if err := checkUser(name); err != nil {
			n.Failf("%v", err)
		} else if to.user != "" && to.user != name {
			n.Failf("the host already names the user %q (remove one)", to.user)
		}
		to.user = name
	}
	if n := fields["port"]; n != nil {
		port := strconv.FormatInt(n.Int(0, 1, 65535), 10)
		if to.port != "" && to.port != port {
			n.Failf("the host already names the port %s (remove one)", to.port)
		}
		to.port = port
	}
	var hops []string
	for _, item := range fields["jump"].Items() {
		for text := range strings.SplitSeq(item.Text(""), ",") {
			hop, err := parseDestination(strings.TrimSpace(text))
			if err != nil {
				item.Failf("%v", err)
			}
			hops = append(hops, hop.String())
		}
	}
	to.jump = strings.Join(hops, ",")
	return to
}

// parseDestination reads [ssh://][user@]host[:port]. What it accepts is safe as
// an argument of ssh and inside a ProxyCommand.
func parseDestination(text string) (destination, error) {
	var to destination
	rest := strings.TrimPrefix(text, "ssh://")
	if at := strings.LastIndex(rest, "@"); at >= 0 {
		to.user, rest = rest[:at], rest[at+1:]
		if err := checkUser(to.user); err != nil {
			return to, err
		}
	}
	to.host = rest
	if _, err := netip.ParseAddr(rest); err != nil {
		if colon := strings.LastIndex(rest, ":"); colon > strings.LastIndex(rest, "]") {
			to.host, to.port = rest[:colon], rest[colon+1:]
			if port, err := strconv.ParseUint(to.port, 10, 16); err != nil || port == 0 || to.port[0] == '0' {
				return to, fmt.Errorf("%.60q does not end in a port from 1 to 65535 (write [user@]host[:port])", text)
			}
		}
		if strings.HasPrefix(to.host, "[") && strings.HasSuffix(to.host, "]") {
			to.host = to.host[1 : len(to.host)-1]
		}
	}
	if !isHostName(to.host) && !isWord(to.host, "._-+/") {
		return to, fmt.Errorf("%.60q is not a host (write [user@]host[:port], or an alias from the ssh configuration)", text)
	}
	return to, nil
}

func (d destination) String() string {
	text := d.host
	if strings.Contains(text, ":") {
		text = "[" + text + "]"
	}
	if d.user != "" {
		text = d.user + "@" + text
	}
	if d.port != "" {
		text += ":" + d.port
	}
	return text
}

// checkUser does not quote the name, which may be user:password.
func checkUser(name string) error {
	if !isWord(name, "._-@") {
		return errors.New("a user's name has only letters, digits and . _ - @ (write [user@]host[:port]; an unusual name can be the User in the ssh configuration)")
	}
	return nil
}

func isHostName(text string) bool {
	if ip, err := netip.ParseAddr(text); err == nil {
		return ip.Zone() == "" || isWord(ip.Zone(), "._-")
	}
	return isWord(text, "._-")
}

// isWord reports whether text has only ASCII letters, digits and the given
// signs, and cannot be taken for an option or a path.
func isWord(text, signs string) bool {
	const longest = 253
	return text != "" && len(text) <= longest && !strings.ContainsAny(text[:1], "-./") && !strings.ContainsFunc(text, func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune(signs, r)
	})
}
