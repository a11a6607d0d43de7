package site

import (
	"cmp"
	"crypto"
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/samber/lo"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/results"
)

const (
	ecdsaP256, rsa2048 = "ecdsa-p256", "rsa-2048"
	standInName        = builders.ServerName
)

// keyPair is a certificate and its key, which may be one file.
type keyPair struct {
	certificate, key string
	// password is the file that unlocks the key, if there is one.
	password string
	// names are for a stand-in, if the certificate cannot tell them.
	names []string
	// beside is the server's first certificate, if this is a further one.
	beside string
}

// leaf is what a certificate says. Its kind is empty if it cannot be read.
type leaf struct {
	kind  string
	names []string
	// withKey says that the file also has a key.
	withKey bool
}

func readLeaf(path string) (l leaf) {
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return leaf{}
	}
	text, _ := os.ReadFile(path)
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		l.withKey = l.withKey || strings.HasSuffix(block.Type, "PRIVATE KEY")
		if l.kind != "" || block.Type != "CERTIFICATE" {
			continue
		}
		if c, err := x509.ParseCertificate(block.Bytes); err == nil {
			l.kind, l.names = nearestKind(c.PublicKey), lo.Uniq(append(c.DNSNames, c.Subject.CommonName))
			l.names = slices.DeleteFunc(l.names, func(name string) bool { return !sendable(namesFor(name)[0]) })
		}
	}
	return l
}

// nearestKind is the kind of stand-in whose signatures cost most like a key's.
func nearestKind(key crypto.PublicKey) string {
	switch key := key.(type) {
	case *rsa.PublicKey:
		return []string{rsa2048, "rsa-3072", "rsa-4096"}[min(max(key.N.BitLen()-1536, 0)/1024, 2)]
	case *ecdsa.PublicKey:
		if key.Params().BitSize > 256 {
			return "ecdsa-p384"
		}
	}
	return ecdsaP256
}

var (
	namedRSA   = regexp.MustCompile(`(?i)(^|[^a-z])rsa([^a-z]|$)`)
	namedECDSA = regexp.MustCompile(`(?i)(^|[^a-z])(ecdsa|ecc?)([^a-z]|$)`)
)

// kind guesses for a missing certificate by its path. A server's second one is of the other kind than its first.
func (p keyPair) kind() string {
	if l := readLeaf(p.certificate); l.kind != "" {
		return l.kind
	}
	for _, name := range []string{filepath.Base(p.certificate), p.certificate} {
		if namedRSA.MatchString(name) {
			return rsa2048
		} else if namedECDSA.MatchString(name) {
			return ecdsaP256
		}
	}
	if p.beside != "" && strings.HasPrefix(keyPair{certificate: p.beside}.kind(), "ecdsa") {
		return rsa2048
	}
	return ecdsaP256
}

// replacePairs replaces each pair that lacks a file, and with it all that share a file with it, since they must still match.
func (m *standIns) replacePairs(pairs []keyPair) error {
	sharing, done := map[string][]keyPair{}, map[string]bool{}
	for _, p := range pairs {
		for _, path := range lo.Uniq([]string{p.certificate, p.key}) {
			sharing[path] = append(sharing[path], p)
		}
	}
	for _, first := range pairs {
		if done[first.key] || readable(first.certificate) && readable(first.key) && (first.password == "" || readable(first.password)) {
			continue
		}
		var paths []string
		kind := first.kind()
		for queue := []string{first.key}; len(queue) > 0; queue = queue[1:] {
			if path := queue[0]; !done[path] {
				paths, done[path] = append(paths, path), true
				for _, p := range sharing[path] {
					queue = append(queue, p.certificate, p.key)
				}
				if isCertificate(path, sharing[path]) {
					kind = cmp.Or(readLeaf(path).kind, kind)
				}
			}
		}
		key, err := m.key(kind)
		if err != nil {
			return err
		}
		for _, path := range paths {
			if err := m.writeHalf(path, sharing[path], key); err != nil {
				return err
			}
		}
	}
	return nil
}

func isCertificate(path string, users []keyPair) bool {
	return slices.ContainsFunc(users, func(p keyPair) bool { return p.certificate == path })
}

// writeHalf writes a file as the certificate or key, or both, of the pairs that use it.
func (m *standIns) writeHalf(path string, users []keyPair, key standInKey) (err error) {
	var content []byte
	file := results.StandIn{Path: path}
	if isCertificate(path, users) {
		original := readLeaf(path)
		file.GuessedKey = original.kind == ""
		names := original.names
		if len(names) == 0 {
			for _, p := range users {
				names = append(names, p.names...)
			}
		}
		if content, err = key.certificate(lo.Uniq(names)); err != nil {
			return err
		}
	}
	if slices.ContainsFunc(users, func(p keyPair) bool { return p.key == path }) {
		content = append(content, key.pem...)
	}
	return m.write(file, content)
}

type standInKey struct {
	tls.Certificate
	pem []byte
}

func (m *standIns) key(kind string) (standInKey, error) {
	if key, made := m.keys[kind]; made {
		return key, nil
	}
	fresh, err := builders.NewCertificate(kind)
	if err != nil {
		return standInKey{}, err
	}
	pair, err := tls.X509KeyPair(fresh.ChainPEM, fresh.KeyPEM)
	m.keys[kind] = standInKey{pair, fresh.KeyPEM}
	return m.keys[kind], err
}

// certificate is the key's own, for other names.
func (k standInKey) certificate(names []string) ([]byte, error) {
	der := k.Leaf.Raw
	if len(names) > 0 {
		template := *k.Leaf
		template.DNSNames, template.Subject.CommonName, template.RawSubject = names, names[0], nil
		var err error
		if der, err = x509.CreateCertificate(rand.Reader, &template, &template, k.Leaf.PublicKey, k.PrivateKey); err != nil {
			return nil, err
		}
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}), nil
}
