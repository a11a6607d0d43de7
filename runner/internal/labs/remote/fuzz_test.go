package remote

import (
	"bytes"
	"crypto/ed25519"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/crypto/ssh"

	"github.com/pqlab/pqlab/infra/lab"
)

// FuzzKnownHosts checks that no other lines make a key trusted that is not listed,
// hide one that is, or undo a revocation.
func FuzzKnownHosts(f *testing.F) {
	var keys [3]ssh.PublicKey
	for i := range keys {
		var err error
		if keys[i], err = ssh.NewPublicKey(ed25519.NewKeyFromSeed(bytes.Repeat([]byte{byte(i)}, ed25519.SeedSize)).Public()); err != nil {
			f.Fatal(err)
		}
	}
	good, revoked, stranger := keys[0], keys[1], keys[2]
	text := func(key ssh.PublicKey) string { return string(ssh.MarshalAuthorizedKey(key)) }
	f.Add("web,!db,[w?b]:22* " + text(revoked))
	f.Add("@cert-authority * " + text(good) + "|1|c2FsdA==|c3Vt " + text(good))
	f.Add("# comment\r\n@revoked\nweb ssh-rsa AAAA\n[\\ a b")
	path := filepath.Join(f.TempDir(), "known_hosts")
	f.Fuzz(func(t *testing.T, lines string) {
		if err := os.WriteFile(path, []byte(lines+"\n[web]:2222 "+text(good)+"@revoked * "+text(revoked)), 0o600); err != nil {
			t.Fatal(err)
		}
		known, err := readKnownHost(lab.SSH{Address: "web:2222", KnownHosts: []string{path}})
		if err != nil {
			t.Fatal(err)
		}
		if err := known.check("", nil, good); err != nil && !strings.Contains(lines, "@revoked") {
			t.Errorf("a listed key is refused: %v", err)
		}
		if known.check("", nil, revoked) == nil || known.check("", nil, stranger) == nil {
			t.Error("a revoked or unlisted key is trusted")
		}
	})
}
