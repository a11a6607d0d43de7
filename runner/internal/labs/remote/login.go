package remote

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/pqlab/pqlab/infra/lab"
)

// logIn gives each host on the way limit to answer. Time spent typing a
// passphrase does not count.
func logIn(ctx context.Context, s lab.SSH, limit time.Duration) (*socket, *ssh.Client, error) {
	for {
		sock, client, err := logInOnce(ctx, s, limit)
		_, refused := errors.AsType[*authError](err)
		_, atJumpHost := errors.AsType[*jumpError](err)
		again := refused && !atJumpHost && s.Keyring != nil && s.Keyring.Unlock(ctx)
		if err != nil && ctx.Err() != nil {
			return nil, nil, ctx.Err()
		}
		if !again {
			return sock, client, err
		}
	}
}

func logInOnce(ctx context.Context, s lab.SSH, limit time.Duration) (*socket, *ssh.Client, error) {
	config, err := clientConfig(s)
	if err != nil {
		return nil, nil, err
	}
	open, err := route(ctx, s, limit)
	if err != nil {
		return nil, nil, err
	}
	login, cancel := WithAwakeTimeout(ctx, limit)
	defer cancel()
	late := &ConnError{Address: s.Address, Err: fmt.Errorf("no login within %v; check the address and the firewall", limit)}
	stream, err := open(login)
	if err != nil {
		if login.Err() != nil {
			err = late
		}
		return nil, nil, err
	}
	keys := "offered the lab's key"
	if s.Keyring != nil {
		var signers []ssh.Signer
		signers, keys = s.Keyring.Signers(login)
		config.Auth = []ssh.AuthMethod{ssh.PublicKeys(signers...)}
	}
	sock := &socket{Conn: stream}
	stop := context.AfterFunc(login, func() { _ = sock.Close() })
	conn, channels, requests, err := ssh.NewClientConn(sock, s.Address, config)
	if !stop() {
		return nil, nil, late
	}
	if err != nil {
		_ = sock.Close()
		if proxy, ok := stream.(*proxyStream); ok {
			err = proxy.explain(err)
		}
		return nil, nil, loginError(s, keys, err)
	}
	return sock, ssh.NewClient(conn, channels, requests), nil
}

func loginError(s lab.SSH, keys string, err error) error {
	if refused, ok := errors.AsType[*HostKeyError](err); ok {
		return refused
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		if mismatch.What == "host key" {
			return &HostKeyError{Address: s.Address, Shown: strings.Join(mismatch.RequestedAlgorithms, ", ")}
		}
		return fmt.Errorf("%s: %w", s.Address, err)
	}
	// The ssh package has no types for these errors.
	var cure string
	switch text := strings.ToLower(err.Error()); {
	case strings.Contains(text, "too many authentication failures"):
		cure = "it allows few tries, so name the right key, with IdentityFile and IdentitiesOnly or in the hosts file"
	case strings.Contains(text, "agent: "):
		cure = "ssh-agent would not sign with it, so check `ssh-add -l`, and confirm the key's use if asked"
	case strings.Contains(text, "unable to authenticate"), errors.Is(err, lab.ErrLocked):
		cure = "check the user and its authorized_keys (pqlab logs in by key only)"
	default:
		return &ConnError{Address: s.Address, Err: err}
	}
	return &authError{fmt.Sprintf("%s refused the key for user %q: %s; %s", s.Address, s.User, keys, cure)}
}
