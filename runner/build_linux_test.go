package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
	"github.com/pqlab/pqlab/runner/internal/testkit/servertest"
)

func TestBuildMakesDebiansNginxWithItsPatchesAndModulesAndTheHybrid(t *testing.T) {
	labtest.Shipped(t)
	debian, err := filepath.EvalSymlinks(labtest.Need(t, "debian-nginx"))
	must(t, err)
	stream, err := os.ReadFile(filepath.Join(debian, "../../lib/nginx/modules/ngx_stream_module.so"))
	if err != nil {
		labtest.Skip(t, "%v; `make test` unpacks libnginx-mod-stream", err)
	}
	banner, err := exec.Command(debian, "-V").CombinedOutput()
	must(t, err)
	certificate, err := builders.NewCertificate("ecdsa-p256")
	must(t, err)
	address := servertest.Address()
	dir := t.TempDir()
	writeFiles(t, dir, map[string]string{
		"V":                            strings.ReplaceAll(string(banner), "\n", "\r\n"),
		"modules/ngx_stream_module.so": string(stream),
		"modules/ngx_mail_module.so":   "not a module",
		"both.pem":                     string(certificate.ChainPEM) + string(certificate.KeyPEM),
		"conf": fmt.Sprintf(`load_module modules/ngx_stream_module.so; daemon off; master_process off; pid pid; events {}
			stream { server { listen %s ssl; ssl_protocols TLSv1.3; ssl_certificate both.pem; ssl_certificate_key both.pem; return ok; } }`, address),
	})

	var stdout, stderr strings.Builder
	out := filepath.Join(dir, "it's new")
	args := []string{"build", "--build-info", dir + "/V", "--out", out, "--modules", dir + "/modules", "--sources", "apt"}
	// The second time replaces what the first left.
	for range 2 {
		if status := run(t.Context(), args, &stdout, &stderr); status != 0 {
			t.Fatalf("exit status %d:\n%s", status, &stderr)
		}
	}
	record, err := os.ReadFile(filepath.Join(out, "build.txt"))
	must(t, err)
	for _, text := range []string{string(record), stdout.String() + stderr.String()} {
		for _, want := range []string{"patches   Debian's 1.", "./configure --prefix=/usr/share/nginx ", "loads     ngx_stream_module.so\n", `cannot load "ngx_mail_module.so"`} {
			if !strings.Contains(text, want) {
				t.Errorf("no %q in:\n%s", want, text)
			}
		}
	}
	binary, err := os.ReadFile(filepath.Join(out, "nginx"))
	must(t, err)
	// One of Debian's security fixes adds this directive.
	if !strings.Contains(string(binary), "max_headers") {
		t.Error("the binary lacks what Debian's patches add")
	}

	nginx := exec.Command(filepath.Join(out, "nginx"), "-p", dir, "-c", "conf")
	nginx.Stderr = t.Output()
	must(t, nginx.Start())
	defer func() {
		_ = nginx.Process.Kill()
		_ = nginx.Wait()
	}()
	eventually(t, "nginx has started", func() bool { _, err := os.Stat(filepath.Join(dir, "pid")); return err == nil })
	printed(t, "probe", "--insecure", "--timeout", "1m", "--expect", "X25519MLKEM768", address)
}

func writeFiles(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, text := range files {
		path := filepath.Join(dir, name)
		must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		must(t, os.WriteFile(path, []byte(text), 0o644))
	}
}
