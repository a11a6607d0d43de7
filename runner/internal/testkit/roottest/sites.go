package roottest

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"crypto/x509/pkix"
	"embed"
	"encoding/pem"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

//go:embed testdata
var sites embed.FS

// Site returns a new folder with the nginx config of "shop", "two-addresses" or
// "foreground". Each names the files of Certificates, and lacks them.
func Site(t testing.TB, name string) string {
	t.Helper()
	dir := t.TempDir()
	site, err := fs.Sub(sites, "testdata/"+name)
	if err == nil {
		err = os.CopyFS(dir, site)
	}
	if err != nil {
		t.Fatalf("the site %s: %v", name, err)
	}
	return dir
}

// Folder returns a new folder with files, by path. One that starts with "#!" is executable.
func Folder(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range files {
		path, mode := filepath.Join(dir, name), fs.FileMode(0o644)
		if strings.HasPrefix(content, "#!") {
			mode = 0o755
		}
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o755), os.WriteFile(path, []byte(content), mode)); err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

// Certificates returns a new folder with ecdsa.crt, ecdsa.key, rsa.crt and rsa.key
// in etc/ssl/site. They are self-signed, for *.shop.test.
func Certificates(t testing.TB) string {
	t.Helper()
	ecdsaKey, err1 := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rsaKey, err2 := rsa.GenerateKey(rand.Reader, 2048)
	if err := errors.Join(err1, err2); err != nil {
		t.Fatal(err)
	}
	files := map[string]string{}
	for name, key := range map[string]crypto.Signer{"ecdsa": ecdsaKey, "rsa": rsaKey} {
		template := &x509.Certificate{
			Subject: pkix.Name{CommonName: "shop.test"}, DNSNames: []string{"shop.test", "*.shop.test"},
			NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().AddDate(0, 1, 0),
		}
		certificate, err1 := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
		private, err2 := x509.MarshalPKCS8PrivateKey(key)
		if err := errors.Join(err1, err2); err != nil {
			t.Fatal(err)
		}
		files["etc/ssl/site/"+name+".crt"] = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}))
		files["etc/ssl/site/"+name+".key"] = string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
	}
	return Folder(t, files)
}
