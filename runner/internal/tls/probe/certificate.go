package probe

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/hex"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/pqlab/pqlab/runner/internal/tls/survey"
)

// inspect describes a chain and, unless o.Insecure, verifies it for name.
func inspect(chain [][]byte, name string, o Options) Certificate {
	whole := bytes.Join(chain, nil)
	sum := sha256.Sum256(whole)
	c := Certificate{SHA256: hex.EncodeToString(sum[:]), ChainLength: len(chain), ChainBytes: len(whole)}
	var leaf *x509.Certificate
	intermediates := x509.NewCertPool()
	for i, der := range chain {
		parsed, err := x509.ParseCertificate(der)
		if err != nil {
			c.Error, c.rejected = printable(fmt.Sprintf("certificate %d of the chain is malformed: %v", i+1, err)), !o.Insecure
			return c
		}
		if i == 0 {
			leaf = parsed
			c.Subject, c.Issuer = printable(leaf.Subject.String()), printable(leaf.Issuer.String())
			c.Key, c.NotAfter = keyOf(leaf), leaf.NotAfter.UTC()
		} else {
			intermediates.AddCert(parsed)
		}
		c.postQuantum = cmp.Or(c.postQuantum, postQuantumScheme(keyAlgorithm(parsed)), postQuantumScheme(signatureAlgorithm(parsed)))
	}
	if o.Insecure {
		c.Error = "--insecure was given"
		return c
	}
	_, err := leaf.Verify(x509.VerifyOptions{DNSName: name, Roots: o.Roots, Intermediates: intermediates})
	if err != nil {
		c.Error, c.rejected = explain(err, leaf, c.postQuantum), true
	}
	return c
}

// explain gives the cause of a failed verification, and its cure.
func explain(err error, leaf *x509.Certificate, postQuantum string) string {
	text := printable(strings.TrimPrefix(err.Error(), "x509: "))
	if _, wrongName := errors.AsType[x509.HostnameError](err); wrongName {
		return text + "; give the server's name with --sni"
	}
	if time.Now().After(leaf.NotAfter) {
		return "it expired on " + leaf.NotAfter.UTC().Format(time.DateOnly)
	}
	if postQuantum != "" {
		return "the chain uses " + postQuantum + ", which pqlab cannot verify; check it with `openssl s_client` of OpenSSL 3.5"
	}
	if _, unknown := errors.AsType[x509.UnknownAuthorityError](err); unknown {
		return "its issuer is not trusted, or an intermediate is missing; give a private CA with --ca, or skip the check with --insecure"
	}
	return text
}

func keyOf(c *x509.Certificate) string {
	if c.PublicKey == nil {
		id := keyAlgorithm(c)
		return cmp.Or(postQuantumScheme(id), printable("OID "+id.String()))
	}
	return survey.KeyOf(c)
}

// keyAlgorithm reads what crypto/x509 drops for an algorithm that it does not
// know, as does signatureAlgorithm. Both are empty if they cannot.
func keyAlgorithm(c *x509.Certificate) asn1.ObjectIdentifier {
	var info struct{ Algorithm pkix.AlgorithmIdentifier }
	_, _ = asn1.Unmarshal(c.RawSubjectPublicKeyInfo, &info)
	return info.Algorithm.Algorithm
}

func signatureAlgorithm(c *x509.Certificate) asn1.ObjectIdentifier {
	var outer struct {
		Signed    asn1.RawValue
		Algorithm pkix.AlgorithmIdentifier
	}
	_, _ = asn1.Unmarshal(c.Raw, &outer)
	return outer.Algorithm.Algorithm
}

// postQuantumScheme names an algorithm of FIPS 204 or 205, and is empty for others.
func postQuantumScheme(id asn1.ObjectIdentifier) string {
	nist := asn1.ObjectIdentifier{2, 16, 840, 1, 101, 3, 4, 3}
	if len(id) != len(nist)+1 || !nist.Equal(id[:len(nist)]) {
		return ""
	}
	switch n := id[len(nist)]; {
	case n >= 17 && n <= 19:
		return []string{"ML-DSA-44", "ML-DSA-65", "ML-DSA-87"}[n-17]
	case n >= 20 && n <= 31:
		return "SLH-DSA"
	}
	return ""
}
