package builders_test

import (
	"crypto/ecdsa"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/builders"
)

func TestCertificateHasItsKindOfKeyAndVerifiesOnASlowClock(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"ecdsa-p256", "ecdsa-p384", "rsa-2048", "rsa-3072", "rsa-4096"} {
		t.Run(kind, func(t *testing.T) {
			if testing.Short() && kind == "rsa-4096" {
				t.Skip("the key takes seconds to find")
			}
			certificate, err := builders.NewCertificate(kind)
			if err != nil {
				t.Fatal(err)
			}
			pair, err := tls.X509KeyPair(certificate.ChainPEM, certificate.KeyPEM)
			if err != nil {
				t.Fatal(err)
			}
			roots := x509.NewCertPool()
			roots.AppendCertsFromPEM(certificate.RootPEM)
			options := x509.VerifyOptions{Roots: roots, DNSName: builders.ServerName, CurrentTime: time.Now().Add(-time.Hour)}
			if _, err := pair.Leaf.Verify(options); err != nil {
				t.Error(err)
			}
			var got string
			switch key := pair.Leaf.PublicKey.(type) {
			case *ecdsa.PublicKey:
				got = fmt.Sprint("ecdsa-p", key.Params().BitSize)
			case *rsa.PublicKey:
				got = fmt.Sprint("rsa-", key.N.BitLen())
			}
			if got != kind {
				t.Errorf("the key is %q", got)
			}
		})
	}
}

func TestUnknownCertificateListsTheKinds(t *testing.T) {
	if _, err := builders.NewCertificate("dsa"); err == nil || !strings.Contains(err.Error(), "ecdsa-p256") {
		t.Errorf("got %v", err)
	}
}
