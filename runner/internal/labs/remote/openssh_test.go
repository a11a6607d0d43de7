//go:build linux

package remote

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pqlab/pqlab/infra/lab"
	"github.com/pqlab/pqlab/runner/internal/testkit/sshtest"
)

func TestAgainstOpenSSH(t *testing.T) {
	if testing.Short() {
		t.Skip("runs dozens of login shells through real sshd")
	}
	key := sshtest.NewKey(t, filepath.Join(t.TempDir(), "key"))
	private, err := os.ReadFile(key.Path)
	if err != nil {
		t.Fatal(err)
	}
	login := func(s *sshtest.Server) lab.SSH {
		return lab.SSH{Address: s.Address, User: s.User, PrivateKey: string(private), HostKeys: []string{s.HostKey.Public}}
	}
	jumpHost := sshtest.Start(t, key)
	direct, jump := login(sshtest.Start(t, key)), login(jumpHost)
	behind := direct
	behind.Jump = &jump
	for _, s := range []lab.SSH{direct, behind} {
		c := connect(t, lab.Host{SSH: s})
		checkArguments(t, c)
		checkStatus(t, c)
		checkStreams(t, c)
		checkFiles(t, c, filepath.Join(t.TempDir(), "files"))
	}

	err = connect(t, lab.Host{SSH: behind}).Run(t.Context(), Command{Args: []string{"yes"}, Stdout: onOutput(jumpHost.Cut)})
	if !isConnError(err) {
		t.Errorf("with the jump host's connection cut: got %v, want a ConnError", err)
	}
}
