package hostsfile

import (
	"cmp"
	"fmt"
	"net"
	"os"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/infra/lab"
	"github.com/pqlab/pqlab/runner/internal/labs/hostsfile/keyring"
)

const maxJumps = 8

// ownFiles are those that the hosts file names. They replace the configured
// ones for the host, and add to them for its jump hosts.
type ownFiles struct{ key, knownHosts string }

// login resolves a host, or the jump host that is depth hops before it.
func (r *reader) login(to destination, own ownFiles, depth int) (lab.SSH, error) {
	if depth > maxJumps {
		return lab.SSH{}, fmt.Errorf("the way leads through more than %d jump hosts (if %s jumps through itself, give it \"ProxyJump none\")", maxJumps, to.host)
	}
	s, err := r.ssh.settings(to)
	if err != nil {
		return lab.SSH{}, err
	}
	if err := checkSupported(to.host, s); err != nil {
		return lab.SSH{}, err
	}
	keys, err := r.identities(to, s)
	if err != nil {
		return lab.SSH{}, err
	}
	login := lab.SSH{
		Address:      net.JoinHostPort(s.get("hostname"), s.get("port")),
		User:         s.get("user"),
		KnownHosts:   slices.Concat(r.ssh.splitPaths(s.get("userknownhostsfile")), r.ssh.splitPaths(s.get("globalknownhostsfile"))),
		HostKeyAlias: s.get("hostkeyalias"),
		Network:      map[string]string{"inet": "tcp4", "inet6": "tcp6"}[s.get("addressfamily")],
		ByHand:       r.ssh.arguments(to),
	}
	if own.key != "" {
		if depth == 0 {
			keys.Files, keys.Only = nil, true
		}
		keys.Files = append(keys.Files, own.key)
		login.ByHand = append([]string{"-i", own.key}, login.ByHand...)
	}
	if own.knownHosts != "" {
		if depth == 0 {
			login.KnownHosts = nil
		}
		login.KnownHosts = append([]string{own.knownHosts}, login.KnownHosts...)
		login.ByHand = append([]string{"-o", fmt.Sprintf("UserKnownHostsFile=%q", own.knownHosts)}, login.ByHand...)
	}
	if len(login.KnownHosts) == 0 {
		login.KnownHosts = []string{os.DevNull}
	}
	login.Keyring = r.keys.Ring(keys)

	tokens := strings.NewReplacer("%%", "%", "%h", s.get("hostname"), "%n", to.host, "%p", s.get("port"), "%r", login.User,
		"%k", cmp.Or(login.HostKeyAlias, to.host))
	login.ProxyCommand = tokens.Replace(s.get("proxycommand"))
	if chain := tokens.Replace(s.get("proxyjump")); chain != "" {
		// As in ssh, the last hop is reached through the ones before it.
		comma := strings.LastIndex(chain, ",")
		hop, err := parseDestination(chain[comma+1:])
		if err != nil {
			return lab.SSH{}, fmt.Errorf("the ProxyJump of %s: %w", to.host, err)
		}
		hop.jump = chain[:max(comma, 0)]
		jump, err := r.login(hop, own, depth+1)
		if err != nil {
			return lab.SSH{}, err
		}
		login.Jump = &jump
	}
	return login, nil
}

func (r *reader) identities(to destination, s settings) (keys keyring.Identities, err error) {
	keys.Only, keys.Batch = s.get("identitiesonly") == "yes", s.get("batchmode") == "yes"
	switch agent := s.get("identityagent"); {
	case s["identityagent"] == nil || agent == "SSH_AUTH_SOCK":
		keys.Agent = os.Getenv("SSH_AUTH_SOCK")
	case strings.HasPrefix(agent, "$"):
		keys.Agent = os.ExpandEnv(agent)
	default:
		keys.Agent = r.ssh.expandHome(agent)
	}
	if keys.Files, err = r.ssh.expandPaths(to, s["identityfile"]); err != nil {
		return keys, err
	}
	keys.Certificates, err = r.ssh.expandPaths(to, s["certificatefile"])
	return keys, err
}

// checkSupported refuses settings that would make ssh take another way, or
// trust other keys, than pqlab can.
func checkSupported(host string, s settings) error {
	for _, setting := range []struct{ keyword, cure string }{
		{"BindAddress", "use a ProxyCommand that binds, such as `nc -s ADDRESS %h %p`"},
		{"BindInterface", "use a ProxyCommand that binds, such as `nc -s ADDRESS %h %p`"},
		{"KnownHostsCommand", "save the command's output as a known_hosts file"},
		{"PKCS11Provider", "add the token to ssh-agent with `ssh-add -s`"},
		{"ProxyUseFdpass", "use a ProxyCommand that relays its input and output"},
		{"RevokedHostKeys", "mark those keys @revoked in known_hosts"},
	} {
		if value := s.get(strings.ToLower(setting.keyword)); value != "" && value != "no" {
			return fmt.Errorf("the ssh configuration sets %s for %s, which pqlab does not support (unset it for this host, and %s)", setting.keyword, host, setting.cure)
		}
	}
	if s.get("pubkeyauthentication") == "false" || s.get("pubkeyauthentication") == "no" {
		return fmt.Errorf("the ssh configuration turns PubkeyAuthentication off for %s, and pqlab logs in by key only (turn it on, and install a key with ssh-copy-id)", host)
	}
	return nil
}
