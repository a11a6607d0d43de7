package keyring

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"golang.org/x/crypto/ssh"

	"github.com/pqlab/pqlab/infra/lab"
)

const (
	maxKeyBytes = 1 << 20
	maxPrompts  = 3
)

// keyFile is a key file as far as it can be read. It has no signer while locked.
type keyFile struct {
	path   string
	pem    []byte
	public ssh.PublicKey
	signer ssh.Signer
}

// read gives the public key, if there is one, even beside an error: ssh-agent
// may hold the rest. An error's text follows the file's name in a sentence.
func (s *Store) read(path string) (*keyFile, error) {
	file := &keyFile{path: path, public: readPublic(path + ".pub")}
	var err error
	if file.pem, err = readSmall(path); err != nil {
		return file, fmt.Errorf("cannot be read: %w", err)
	}
	if public, _, _, _, err := ssh.ParseAuthorizedKey(file.pem); err == nil {
		file.public = public
		return file, errors.New("is a public key, and ssh-agent does not hold its private half")
	}
	file.signer, err = ssh.ParsePrivateKey(file.pem)
	if locked, ok := errors.AsType[*ssh.PassphraseMissingError](err); ok {
		if locked.PublicKey != nil {
			file.public = locked.PublicKey
		}
		file.signer, err = s.unlocked[path].signer, s.unlocked[path].err
	} else if err != nil {
		err = errors.New("is not a private key that pqlab can read (add a hardware key to ssh-agent with ssh-add)")
	}
	if file.signer != nil {
		file.public = file.signer.PublicKey()
	}
	return file, err
}

// readPublic returns nil unless the file holds a public key or a certificate.
func readPublic(path string) ssh.PublicKey {
	text, _ := readSmall(path)
	key, _, _, _, _ := ssh.ParseAuthorizedKey(text)
	return key
}

func readSmall(path string) ([]byte, error) {
	f, err := os.Open(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failed.Err
	}
	defer f.Close()
	return io.ReadAll(io.LimitReader(f, maxKeyBytes))
}

// lockedKey can be offered, and fails the login if the host accepts it. Asking
// between two logins keeps a slow typist clear of both sides' time limits.
type lockedKey struct {
	ring *Ring
	file *keyFile
}

func (k lockedKey) PublicKey() ssh.PublicKey { return k.file.public }

func (k lockedKey) Sign(random io.Reader, data []byte) (*ssh.Signature, error) {
	return k.SignWithAlgorithm(random, data, "")
}

func (k lockedKey) SignWithAlgorithm(io.Reader, []byte, string) (*ssh.Signature, error) {
	k.ring.store.mu.Lock()
	defer k.ring.store.mu.Unlock()
	k.ring.wanted = k.file
	return nil, lab.ErrLocked
}

// Unlock asks for the passphrase of a key that the last login could have used,
// and reports whether there was one. A key that stays locked is not offered again.
func (r *Ring) Unlock(ctx context.Context) bool {
	r.store.mu.Lock()
	defer r.store.mu.Unlock()
	file := r.wanted
	if r.wanted = nil; file == nil {
		return false
	}
	if _, asked := r.store.unlocked[file.path]; asked {
		return true
	}
	signer, err := r.decrypt(ctx, file)
	if ctx.Err() != nil {
		return false
	}
	if err != nil {
		err = fmt.Errorf("needs its passphrase, but %w (add it to ssh-agent with ssh-add)", err)
	}
	r.store.unlocked[file.path] = unlockResult{signer, err}
	return true
}

func (r *Ring) decrypt(ctx context.Context, file *keyFile) (ssh.Signer, error) {
	if r.ids.Batch {
		return nil, errors.New("BatchMode forbids asking")
	}
	prompt := fmt.Sprintf("Type the passphrase for %s, then Enter (nothing is shown).", file.path)
	for range maxPrompts {
		passphrase, err := r.store.ask(ctx, prompt)
		if err != nil {
			return nil, err
		}
		if len(passphrase) == 0 {
			return nil, errors.New("none was given")
		}
		signer, err := ssh.ParsePrivateKeyWithPassphrase(file.pem, passphrase)
		clear(passphrase)
		if err == nil {
			return signer, nil
		}
		if !errors.Is(err, x509.IncorrectPasswordError) {
			return nil, errors.New("pqlab cannot decrypt this kind of key")
		}
		prompt = fmt.Sprintf("Wrong passphrase; try again for %s.", file.path)
	}
	return nil, errors.New("those given were wrong")
}
