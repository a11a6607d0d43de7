//go:build linux

package hostsfile

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/infra/lab"
	"github.com/pqlab/pqlab/runner/internal/labs/remote"
	"github.com/pqlab/pqlab/runner/internal/testkit/sshtest"
)

// site is a laptop that knows a real sshd as "web".
type site struct {
	*laptop
	key sshtest.Key
	web *sshtest.Server
}

// newSite makes the key "keys/web", which is not a default one, with keygen's arguments.
func newSite(t *testing.T, keygen ...string) *site {
	t.Parallel()
	s := &site{laptop: newLaptop(t)}
	s.key = sshtest.NewKey(t, s.path("keys/web"), keygen...)
	s.serve()
	return s
}

// serve replaces the server with one that has the given options.
func (s *site) serve(options ...string) {
	s.web = sshtest.Start(s.t, s.key, options...)
	s.know(s.web.KnownHost())
	s.set(`IdentityFile "HOME/keys/web"`)
}

func (s *site) know(lines ...string) { s.write(".ssh/known_hosts", strings.Join(lines, "\n")+"\n") }

func alias(name string, server *sshtest.Server) string {
	return fmt.Sprintf("Host %s\n HostName 127.0.0.1\n Port %s\n", name, server.Port)
}

// set gives web these settings.
func (s *site) set(settings ...string) {
	s.configure(alias("web", s.web) + strings.Join(settings, "\n"))
}

func (s *site) newKey(name string, keygen ...string) sshtest.Key {
	return sshtest.NewKey(s.t, s.path(name), keygen...)
}

func (s *site) reach(h lab.Host) error {
	conn, err := remote.Dial(s.t.Context(), "target", h)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.Output(s.t.Context(), "true")
	return err
}

func (s *site) logIn(target string) error {
	s.t.Helper()
	return s.reach(s.mustLoad("load: web\ntarget: " + target).Target)
}

// sshLogsIn asks the real client, which must have an IdentityFile in full.
func (s *site) sshLogsIn() bool {
	return exec.Command("ssh", "-F", s.path(".ssh/config"), "-o", "BatchMode=yes", "-o", "StrictHostKeyChecking=yes",
		"-o", "UpdateHostKeys=no", "web", "true").Run() == nil
}

func (s *site) wantRefusal(err error, texts ...string) {
	s.t.Helper()
	wantError(s.t, err, texts...)
	if _, is := errors.AsType[*remote.ConnError](err); is {
		s.t.Errorf("%v is a ConnError, which invites another try", err)
	}
}

func (s *site) wantConnError(err error, texts ...string) {
	s.t.Helper()
	wantError(s.t, err, texts...)
	if _, is := errors.AsType[*remote.ConnError](err); !is {
		s.t.Errorf("%v is no ConnError", err)
	}
}

func TestKeyFiles(t *testing.T) {
	s := newSite(t)
	s.must(s.logIn("web"))

	s.set(`Include "HOME/included"`)
	s.write("included", fmt.Sprintf("Match originalhost web\n IdentityFile %q\n", s.path("keys/%n")))
	s.must(s.logIn("web"))

	s.set()
	s.wantRefusal(s.logIn("web"), "found no usable key", s.path(".ssh/id_ed25519"))
	s.must(s.logIn("{host: web, key: keys/web}"))
	s.newKey(".ssh/id_ecdsa", "-t", "ecdsa")
	s.wantRefusal(s.logIn("web"), "offered "+s.path(".ssh/id_ecdsa"), "authorized_keys")
	s.must(os.Rename(s.key.Path, s.path(".ssh/id_ed25519")))
	s.must(s.logIn("web"))

	s.write("damaged", "-----BEGIN OPENSSH PRIVATE KEY-----\nc2VjcmV0\n-----END OPENSSH PRIVATE KEY-----\n")
	s.wantRefusal(s.logIn("{host: web, key: damaged}"), "damaged is not a private key")
}

func TestTheAgent(t *testing.T) {
	s := newSite(t, "-t", "rsa", "-b", "2048")
	var keys []sshtest.Key
	for i := range 7 {
		keys = append(keys, s.newKey(fmt.Sprint("other", i)))
	}
	alone := "IdentityAgent " + sshtest.StartAgent(t, s.key)
	crowded := "IdentityAgent " + sshtest.StartAgent(t, append(keys, s.key)...)
	s.must(os.Remove(s.key.Path))

	s.set(alone)
	s.must(s.logIn("web"))
	s.set(alone, "IdentitiesOnly yes")
	s.wantRefusal(s.logIn("web"), "found no usable key")
	s.set(crowded)
	s.wantRefusal(s.logIn("web"), "allows few tries")
	s.must(s.logIn("{host: web, key: keys/web.pub}"))
	s.set(crowded, `IdentityFile "HOME/keys/web"`)
	s.must(s.logIn("web"))
	s.set("IdentityAgent HOME/gone")
	s.wantRefusal(s.logIn("web"), "ssh-agent does not answer")
}

func TestTheAgentOfTheEnvironment(t *testing.T) {
	l := newLaptop(t)
	key := sshtest.NewKey(t, l.path("key"))
	web := sshtest.Start(t, key)
	t.Setenv("SSH_AUTH_SOCK", sshtest.StartAgent(t, key))
	for _, setting := range []string{"", "IdentityAgent SSH_AUTH_SOCK", "IdentityAgent $SSH_AUTH_SOCK"} {
		l.write(".ssh/config", alias("web", web)+setting)
		l.must((&site{laptop: l}).logIn("{host: web, host_key: " + web.HostKey.Public + "}"))
	}
}

func TestAPassphraseIsAskedForOnce(t *testing.T) {
	for name, keygen := range map[string][]string{
		"ed25519": nil,
		"rsa":     {"-t", "rsa", "-b", "2048"},
		"old PEM": {"-t", "ecdsa", "-m", "PEM"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t, append(keygen, "-N", "open sesame")...)
			s.must(os.Rename(s.key.Path, s.path("locked")))
			s.newKey("unwanted", "-N", "never asked")
			s.set("IdentityFile ~/unwanted", "IdentityFile ~/locked")
			s.answers = []string{"a slip", "open sesame"}
			l := s.mustLoad("target: web\nload: {host: web, jump: web}")
			for _, h := range []lab.Host{l.Target, l.Load, l.Target} {
				s.must(s.reach(h))
			}
			if s.prompts != 2 {
				t.Errorf("asked %d times, want once and once more after the slip", s.prompts)
			}
		})
	}
}

func TestAKeyThatStaysLocked(t *testing.T) {
	s := newSite(t, "-N", "open sesame")
	s.wantRefusal(s.logIn("web"), "needs its passphrase", "no terminal", "ssh-add")
	s.prompts, s.answers = 0, []string{"a", "b", "c", "open sesame"}
	s.wantRefusal(s.logIn("web"), "those given were wrong")
	s.set("IdentityFile ~/keys/web", "BatchMode yes")
	s.wantRefusal(s.logIn("web"), "BatchMode")

	s.prompts, s.answers = 0, nil
	s.write("keys/web.pub", s.key.Public+"\n"+s.newKey("spare").Public+"\n")
	s.set("IdentityFile ~/keys/web", "IdentityFile ~/spare")
	s.must(s.logIn("web"))
}

func TestUserCertificates(t *testing.T) {
	s := newSite(t)
	authority := s.newKey("authority")
	s.serve("AuthorizedKeysFile=none", "TrustedUserCAKeys="+authority.Path+".pub")
	s.wantRefusal(s.logIn("web"), "refused the key")
	sshtest.Keygen(t, "-s", authority.Path, "-I", "me", "-n", s.web.User, s.key.Path+".pub")
	s.must(s.logIn("web"))
	agent := "IdentityAgent " + sshtest.StartAgent(t, s.key)

	s.must(os.Rename(s.key.Path+"-cert.pub", s.path("elsewhere")))
	s.set("IdentityFile ~/keys/web", "CertificateFile ~/elsewhere")
	s.must(s.logIn("web"))
	s.set(agent)
	s.must(s.logIn("web"))
	s.must(s.logIn("{host: web, key: keys/web}"))
}

func TestHostKeysAreJudgedAsSSHJudgesThem(t *testing.T) {
	if testing.Short() {
		t.Skip("runs dozens of login shells through real sshd")
	}
	s := newSite(t)
	authority, stranger := s.newKey("authority"), s.newKey("stranger")
	rsa, ecdsa := s.newKey("rsa", "-t", "rsa", "-b", "2048"), s.newKey("ecdsa", "-t", "ecdsa")
	s.serve("HostKey="+rsa.Path, "HostKey="+ecdsa.Path, "HostCertificate="+s.path("host-cert.pub"))
	s.write("host.pub", s.web.HostKey.Public)
	sshtest.Keygen(t, "-s", authority.Path, "-h", "-I", "web", "-n", "127.0.0.1,certified", s.path("host.pub"))
	s.write("hashed", s.web.KnownHost())
	sshtest.Keygen(t, "-H", "-f", s.path("hashed"))
	hashed, err := os.ReadFile(s.path("hashed"))
	s.must(err)
	words := strings.NewReplacer("NAME", s.web.ListedAs(), "OWN", s.web.HostKey.Public, "RSA", rsa.Public, "ECDSA", ecdsa.Public,
		"AUTHORITY", authority.Public, "STRANGER", stranger.Public, "HASHED", string(hashed))

	for _, c := range []struct{ name, known, setting, refusal string }{
		{"hashed", "HASHED", "", ""},
		{"by its RSA key", "NAME RSA", "", ""},
		{"by its ECDSA key", "NAME ECDSA", "", ""},
		{"among rubbish", "# note\nrubbish\nold 1024 35 1\n\nother,NAME OWN a comment\r", "", ""},
		{"beside an old key", "NAME STRANGER\nNAME OWN", "", ""},
		{"by a pattern", "[127.0.0.?]:* OWN", "", ""},
		{"without its port", "127.0.0.1 OWN", "", ""},
		{"under an alias", "site OWN", "HostKeyAlias site", ""},
		{"in a second file", "", `UserKnownHostsFile "HOME/no such" "HOME/hashed"`, ""},
		{"by an authority", "@cert-authority * AUTHORITY", "", ""},
		{"by an authority, under an alias", "@cert-authority certified AUTHORITY", "HostKeyAlias certified", ""},
		{"by its key, despite another authority", "@cert-authority * STRANGER\nNAME OWN", "", ""},
		{"unknown", "other OWN", "", "it is unknown"},
		{"unknown, and ssh would not mind", "", "StrictHostKeyChecking no", "it is unknown"},
		{"with no file", "", "UserKnownHostsFile /dev/null", "keeps no known_hosts"},
		{"on another port", "[127.0.0.1]:1 OWN", "", "it is unknown"},
		{"excluded", "*,!NAME,!127.* OWN", "", "it is unknown"},
		{"not under its alias", "NAME OWN", "HostKeyAlias site", "does not list site"},
		{"changed", "\nNAME STRANGER", "", "known_hosts:2, so this may be another machine"},
		{"revoked", "NAME OWN\n@revoked * OWN", "", "revoked at"},
		{"by a revoked authority", "@cert-authority * AUTHORITY\n@revoked * AUTHORITY", "", "revoked at"},
		{"by another authority", "@cert-authority * STRANGER", "", "it is unknown"},
		{"by an authority for others", "@cert-authority *.example AUTHORITY", "", "it is unknown"},
		{"certified for another name", "@cert-authority * AUTHORITY", "HostKeyAlias site", "not valid for site"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := &site{laptop: &laptop{t: t, home: s.home}, web: s.web}
			s.know(words.Replace(c.known))
			s.set(`IdentityFile "HOME/keys/web"`, c.setting)
			err := s.logIn("web")
			if c.refusal != "" {
				wantError(t, err, c.refusal, "SHA256:")
			}
			if _, refused := errors.AsType[*remote.HostKeyError](err); refused != (c.refusal != "") || err != nil && !refused {
				t.Errorf("got %v", err)
			}
			if s.sshLogsIn() != (err == nil) {
				t.Errorf("ssh disagrees with: %v", err)
			}
		})
	}
}

func TestHostKeysInTheHostsFile(t *testing.T) {
	s := newSite(t)
	s.write("empty", "")
	s.wantRefusal(s.logIn("{host: web, known_hosts: empty}"), "it is unknown", "UserKnownHostsFile=")
	s.wantRefusal(s.logIn("{host: web, host_key: "+someHostKey+"}"), "does not list")
	s.know(s.web.ListedAs()+" "+someHostKey, "127.0.0.1 "+s.web.HostKey.Public)
	s.wantRefusal(s.logIn("web"), "it has changed")
	s.write("own", s.web.KnownHost())
	s.must(s.logIn("{host: web, known_hosts: own}"))
	s.must(s.logIn("{host: web, host_key: '" + strings.TrimSpace(s.web.KnownHost()) + "'}"))
}

func TestJumpHosts(t *testing.T) {
	if testing.Short() {
		t.Skip("runs dozens of login shells through real sshd")
	}
	s := newSite(t)
	outer, inner, shut := sshtest.Start(t, s.key), sshtest.Start(t, s.key), sshtest.Start(t, s.key, "AllowTcpForwarding=no")
	known := []string{s.web.KnownHost(), outer.KnownHost(), inner.KnownHost(), shut.KnownHost()}
	s.know(known...)
	jumps := func(web, inside string) {
		s.set(web, alias("outer", outer), alias("inner", inner), inside, "Host *", `IdentityFile "HOME/keys/web"`)
	}
	for i, way := range [][2]string{
		{"ProxyJump outer,inner", ""},
		{"ProxyJump inner", "ProxyJump outer"},
		{"ProxyJump outer,%r@%h:" + inner.Port, ""},
		{`ProxyCommand ssh -F "HOME/.ssh/config" -o UpdateHostKeys=no -J outer -W %h:%p inner`, ""},
	} {
		jumps(way[0], way[1])
		s.must(s.logIn("web"))
		if outer.Links() != i+1 || inner.Links() != i+1 {
			t.Fatalf("%q: the jump hosts have had %d and %d links, want %d", way, outer.Links(), inner.Links(), i+1)
		}
	}
	jumps("ProxyCommand ls /no-such-file-%p", "")
	s.wantConnError(s.logIn("web"), "ProxyCommand said", "no-such-file-"+s.web.Port)

	jumps("ProxyJump "+shut.Address, "")
	s.wantRefusal(s.logIn("web"), "AllowTcpForwarding")
	s.must(s.logIn("{host: web, jump: outer}"))
	s.must(s.logIn("{host: web, jump: none}"))

	s.know(s.web.KnownHost())
	before := s.web.Links()
	s.wantRefusal(s.logIn("{host: web, jump: outer}"), "jump host: the host key of "+outer.Address, "it is unknown", "config outer`")
	s.know(s.web.KnownHost(), outer.ListedAs()+" "+someHostKey)
	s.wantRefusal(s.logIn("{host: web, jump: outer}"), "jump host: ", "ssh-keygen -R '"+outer.ListedAs()+"'")
	if s.web.Links() != before {
		t.Error("the host was dialled through a jump host that was refused")
	}

	s.configure("")
	s.know()
	s.write("own", strings.Join(known, ""))
	s.must(s.logIn(fmt.Sprintf("{host: '%s', jump: '%s', key: keys/web, known_hosts: own}", s.web.Address, outer.Address)))
}

func TestAHostThatIsDownBehindAJumpHostIsWorthAnotherTry(t *testing.T) {
	s := newSite(t)
	var down string
	t.Run("while it is up", func(t *testing.T) { down = sshtest.Start(t, s.key).Address })
	s.wantConnError(s.logIn("{host: '"+down+"', jump: web}"), "from jump host "+s.web.Address)
}
