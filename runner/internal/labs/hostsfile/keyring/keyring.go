// Package keyring offers a host the user's keys as ssh does: from ssh-agent and
// from files, with their certificates. A passphrase is asked for only once a
// host has accepted the key, and never again after that.
package keyring

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
)

// Ask shows a prompt and returns the passphrase typed.
type Ask func(ctx context.Context, prompt string) ([]byte, error)

// Identities is where the keys for one host are.
type Identities struct {
	// Files and Certificates need not exist.
	Files, Certificates []string
	// Agent is the path of ssh-agent's socket, or empty.
	Agent string
	// Only leaves out those of the agent's keys that are not among Files.
	Only bool
	// Batch forbids asking for a passphrase.
	Batch bool
}

// Store holds the keys that have been unlocked, for all its rings.
type Store struct {
	ask Ask

	// mu also guards the rings, and keeps two prompts apart.
	mu       sync.Mutex
	unlocked map[string]unlockResult
}

// unlockResult is the outcome of asking for a file's passphrase.
type unlockResult struct {
	signer ssh.Signer
	err    error
}

// NewStore returns a store that gets passphrases from ask.
func NewStore(ask Ask) *Store { return &Store{ask: ask, unlocked: map[string]unlockResult{}} }

// Ring is the keys for one host.
type Ring struct {
	store *Store
	ids   Identities
	// wanted is a locked key that the last login could have used.
	wanted *keyFile
}

// Ring returns the keys for one host. It reads nothing yet.
func (s *Store) Ring(ids Identities) *Ring { return &Ring{store: s, ids: ids} }

// offer is a key with the name that messages give it.
type offer struct {
	ssh.Signer
	name string
}

// Signers returns the keys to offer, for use until ctx ends, and an account of
// what is offered and what cannot be.
func (r *Ring) Signers(ctx context.Context) ([]ssh.Signer, string) {
	inAgent, notes := r.agentKeys(ctx)
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	r.wanted = nil
	// The order is that of ssh: files that the agent holds, its other keys, other files.
	var named, others, files []offer
	var listed []ssh.PublicKey
	certificates := slices.Clone(r.ids.Certificates)
	for _, path := range r.ids.Files {
		certificates = append(certificates, strings.TrimSuffix(path, ".pub")+"-cert.pub")
		file, err := r.store.read(path)
		if file.public != nil {
			listed = append(listed, file.public)
		}
		switch {
		case slices.ContainsFunc(inAgent, func(s ssh.Signer) bool { return sameKey(s.PublicKey(), file.public) }):
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			notes = append(notes, fmt.Sprintf("%s %v", path, err))
		case file.signer != nil:
			files = append(files, offer{file.signer, path})
		case file.public != nil:
			files = append(files, offer{lockedKey{r, file}, path})
		case r.wanted == nil:
			// The old PEM form hides the public key too.
			r.wanted = file
		}
	}
	for _, signer := range inAgent {
		key := offer{signer, "ssh-agent's " + ssh.FingerprintSHA256(signer.PublicKey())}
		if slices.ContainsFunc(listed, func(k ssh.PublicKey) bool { return sameKey(k, certified(signer.PublicKey())) }) {
			named = append(named, key)
		} else {
			others = append(others, key)
		}
	}
	offers := withCertificates(certificates, slices.Concat(named, others, files))
	if r.ids.Only {
		others = nil
	}
	return r.describeOffers(slices.Concat(offers, named, others, files), notes)
}

func (r *Ring) describeOffers(offers []offer, notes []string) ([]ssh.Signer, string) {
	signers, names := make([]ssh.Signer, len(offers)), make([]string, len(offers))
	for i, o := range offers {
		signers[i], names[i] = o.Signer, o.name
	}
	summary := "offered " + strings.Join(names, ", ")
	if len(offers) == 0 {
		summary = "found no usable key in ssh-agent or among [" + strings.Join(r.ids.Files, ", ") + "]"
	}
	return signers, strings.Join(append([]string{summary}, notes...), "; ")
}

func (r *Ring) agentKeys(ctx context.Context) (signers []ssh.Signer, notes []string) {
	if r.ids.Agent == "" {
		return nil, nil
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", r.ids.Agent)
	if err == nil {
		context.AfterFunc(ctx, func() { _ = conn.Close() })
		signers, err = agent.NewClient(conn).Signers()
	}
	if err != nil {
		return nil, []string{fmt.Sprintf("ssh-agent does not answer: %v", err)}
	}
	return signers, nil
}

// withCertificates pairs certificate files with the keys that they certify.
func withCertificates(paths []string, keys []offer) []offer {
	var offers []offer
	for _, path := range paths {
		certificate, ok := readPublic(path).(*ssh.Certificate)
		if !ok {
			continue
		}
		for _, key := range keys {
			if signer, err := ssh.NewCertSigner(certificate, key.Signer); err == nil {
				offers = append(offers, offer{signer, path})
				break
			}
		}
	}
	return offers
}

// certified returns the key inside a certificate, and any other key as it is.
func certified(key ssh.PublicKey) ssh.PublicKey {
	parsed, _ := ssh.ParsePublicKey(key.Marshal())
	if certificate, ok := parsed.(*ssh.Certificate); ok {
		return certificate.Key
	}
	return key
}

func sameKey(a, b ssh.PublicKey) bool {
	return a != nil && b != nil && bytes.Equal(a.Marshal(), b.Marshal())
}
