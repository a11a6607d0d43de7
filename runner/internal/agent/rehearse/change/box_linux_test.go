package change_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/rehearse/change"
	"github.com/pqlab/pqlab/runner/internal/agent/twin"
	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
	"github.com/pqlab/pqlab/runner/internal/testkit/roottest"
	"github.com/pqlab/pqlab/runner/internal/tls/probe"
	"github.com/pqlab/pqlab/scenarios"
)

// In a twin this executable is the pqlab that the script calls.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == "probe" {
		os.Exit(probe.Main(context.Background(), os.Args[2:], os.Stdout, os.Stderr))
	}
	if len(os.Args) > 1 && os.Args[1] == "trial" {
		if err := trial(os.Args[2:]); err != nil {
			fmt.Println(err)
		}
		return
	}
	os.Exit(m.Run())
}

const (
	work   = "/srv/it's $HOME"
	script = work + "/change.sh"
	hybrid = "X25519MLKEM768"

	nginxConf  = "/etc/nginx/nginx.conf"
	curvesConf = "/etc/nginx/conf.d/tls $(id) 'x'.conf"
	haproxyCfg = "/etc/haproxy/haproxy.cfg"
)

// The script's exit statuses.
const exitFailed, exitUsage, exitRefused, exitHeld = 1, 2, 3, 4

var configs = map[string]string{
	nginxConf: `user www-data;
worker_processes 2;
worker_shutdown_timeout 10m;
pid /run/nginx.pid;
events {}
http {
    gzip on;
    include conf.d/*;
    server {
        listen 443 ssl;
        ssl_protocols TLSv1.2 TLSv1.3;
        ssl_certificate /etc/ssl/site/ecdsa.crt;
        ssl_certificate_key /etc/ssl/site/ecdsa.key;
        client_header_timeout 10m;
        return 200;
    }
}
`,
	curvesConf: "# saved on Windows\r\nssl_ecdh_curve X25519:prime256v1;\r\n# no newline",
	haproxyCfg: `global
    user haproxy
    maxconn 100
    ssl-default-bind-curves X25519
frontend web
    mode http
    timeout client 10m
    bind ":${PORT}" ssl crt /etc/haproxy/site.pem
    http-request return status 200
`,
	"/etc/default/haproxy": "PORT=443\n",
}

func specOf(t *testing.T) twin.Spec {
	spec := roottest.Spec(t)
	spec.Add = append(spec.Add, roottest.Certificates(t), roottest.Folder(t, configs))
	spec.Env = append(spec.Env, everywhere+"="+os.Getenv(everywhere))
	return spec
}

// inTwin runs body in a twin that has the configs, and the inputs at twin.Input.
func inTwin(t *testing.T, inputs func() map[string]string, body func()) {
	t.Helper()
	t.Parallel()
	roottest.Run(t, func() twin.Spec {
		spec := specOf(t)
		if inputs != nil {
			spec.Inputs = inputs()
		}
		return spec
	}, body)
}

func withNewNginx(t *testing.T, body func()) {
	t.Helper()
	inTwin(t, func() map[string]string {
		// The script hashes the binary many times, and its symbols are much of it.
		binary := filepath.Join(t.TempDir(), "nginx")
		if said, err := exec.CommandContext(t.Context(), labtest.Need(t, "strip"), "-o", binary, labtest.Shipped(t)).CombinedOutput(); err != nil {
			t.Fatalf("strip: %v\n%s", err, said)
		}
		return map[string]string{"nginx": binary}
	}, body)
}

// box is a server in the twin, and the change that a test makes to it.
type box struct {
	change.Change
	t *testing.T
	// env is added for the script, and prelude is run in its shell before it.
	env            []string
	shell, prelude string
}

func newBox(t *testing.T, c change.Change, systemd bool) *box {
	b := &box{Change: c, t: t, shell: "sh"}
	b.must(os.MkdirAll(work, 0o755))
	if systemd {
		b.Unit = c.Server + ".service"
		b.must(twin.Boot(t.Context(), b.Unit))
		b.pin("/usr/lib/systemd/system/" + b.Unit)
	}
	b.Sites = []change.Site{{Address: "0.0.0.0:443", Name: "www.shop.test", Before: "X25519", After: hybrid}}
	b.pin(c.Binary)
	return b
}

func nginx(t *testing.T, method results.TwinMethod, systemd bool) *box {
	const binary = "/usr/sbin/nginx"
	b := newBox(t, change.Change{
		Server: scenarios.Nginx, Method: method, Binary: binary, PIDFile: "/run/nginx.pid", ShutdownTimeout: 10 * time.Minute,
		Test:  change.Command{Args: []string{binary, "-t", "-q", "-g", "daemon on; master_process on;"}},
		Start: change.Command{Args: []string{binary}},
	}, systemd)
	b.pin(nginxConf, curvesConf)
	return b
}

// swappedNginx is running, and has a script that brings the new binary and the hybrid.
func swappedNginx(t *testing.T, systemd bool) *box {
	b := nginx(t, results.MethodSwap, systemd)
	b.supply(b.Binary, b.read(twin.Input("nginx")))
	b.edit(curvesConf, "X25519:", hybrid+":X25519:")
	return b.ready()
}

func haproxy(t *testing.T, systemd bool) *box {
	const binary = "/usr/sbin/haproxy"
	env := []string{"PORT=443"}
	b := newBox(t, change.Change{
		Server: scenarios.HAProxy, Method: results.MethodSwap, Binary: binary, PIDFile: "/run/haproxy.pid",
		Test:  change.Command{Args: []string{binary, "-c", "-q", "-f", haproxyCfg}, Env: env},
		Start: change.Command{Args: []string{binary, "-W", "-D", "-f", haproxyCfg, "-p", "/run/haproxy.pid"}, Env: env},
	}, systemd)
	b.write("/etc/haproxy/site.pem", b.read("/etc/ssl/site/ecdsa.crt")+b.read("/etc/ssl/site/ecdsa.key"))
	b.pin(haproxyCfg)
	return b
}

// swappedHAProxy has a new binary that differs from the old only in its hash, and a new group.
func swappedHAProxy(t *testing.T, systemd bool) *box {
	b := haproxy(t, systemd)
	b.supply(b.Binary, b.read(b.Binary)+"new")
	b.edit(haproxyCfg, "X25519", "P-256")
	b.Sites[0].After = "P-256"
	return b.ready()
}

func (b *box) must(err error) {
	b.t.Helper()
	if err != nil {
		b.t.Fatal(err)
	}
}

func (b *box) read(name string) string {
	b.t.Helper()
	text, err := os.ReadFile(name)
	b.must(err)
	return string(text)
}

func (b *box) write(name, text string) {
	b.t.Helper()
	b.must(os.MkdirAll(filepath.Dir(name), 0o755))
	b.must(os.WriteFile(name, []byte(text), 0o755))
}

func (b *box) sum(name string) string {
	b.t.Helper()
	sum, err := change.Sum(name)
	b.must(err)
	return sum
}

func (b *box) pin(names ...string) {
	for _, name := range names {
		b.file(name)
	}
}

func (b *box) file(name string) *change.File {
	i := slices.IndexFunc(b.Files, func(f change.File) bool { return f.Path == name })
	if i < 0 {
		i, b.Files = len(b.Files), append(b.Files, change.File{Path: name, Before: b.sum(name), After: b.sum(name)})
	}
	return &b.Files[i]
}

// supply has the change put a new file at a path.
func (b *box) supply(name, content string) {
	b.write(work+"/tree"+name, content)
	f := b.file(name)
	f.Source, f.After, f.Mode = "tree"+name, b.sum(work+"/tree"+name), 0o755
}

func (b *box) edit(name, from, to string) {
	before := b.read(name)
	after := strings.Replace(before, from, to, 1)
	b.write(work+"/edited", after)
	b.file(name).After = b.sum(work + "/edited")
	b.Edits = append(b.Edits, change.Edit{Path: name, Before: []byte(before), After: []byte(after)})
}

func (b *box) render() {
	b.t.Helper()
	text, err := change.Render(b.Change)
	b.must(err)
	b.write(script, string(text))
}

func (b *box) ready() *box {
	b.render()
	b.start()
	b.expect(old)
	return b
}

// run gives a command's exit status and output. It does not wait for what the command leaves running.
func (b *box) run(env []string, args ...string) (int, string) {
	b.t.Helper()
	out, err := os.CreateTemp(work, "output")
	b.must(err)
	defer out.Close()
	command := exec.CommandContext(b.t.Context(), args[0], args[1:]...)
	command.Env, command.Stdout, command.Stderr = append(os.Environ(), env...), out, out
	if err := command.Run(); !errors.As(err, new(*exec.ExitError)) {
		b.must(err)
	}
	return command.ProcessState.ExitCode(), b.read(out.Name())
}

func (b *box) command(args ...string) string {
	b.t.Helper()
	status, said := b.run(b.Start.Env, args...)
	if status != 0 {
		b.t.Fatalf("%q exited %d: %s", args, status, said)
	}
	return strings.TrimSpace(said)
}

func (b *box) try(line string) (int, string) {
	b.t.Helper()
	shell := []string{b.shell, script}
	if b.prelude != "" {
		shell = []string{b.shell, "-c", b.prelude + "\n. \"$0\"", script}
	}
	return b.run(b.env, append(shell, strings.Fields(line)...)...)
}

// do runs the script, and expects the exit status and the phrases.
func (b *box) do(line string, want int, phrases ...string) {
	b.t.Helper()
	began := time.Now()
	status, said := b.try(line)
	b.t.Logf("%s: exit %d after %v", line, status, time.Since(began).Round(time.Millisecond))
	if status != want || slices.ContainsFunc(phrases, func(p string) bool { return !strings.Contains(said, p) }) {
		log, _ := os.ReadFile("/var/log/nginx/error.log")
		b.t.Fatalf("%s exited %d, want %d and %q:\n%s\n%s", line, status, want, phrases, said, log[max(0, len(log)-1000):])
	}
}

func (b *box) start() {
	b.t.Helper()
	if b.Unit != "" {
		b.run(nil, "systemctl", "reset-failed")
		b.command("systemctl", "start", b.Unit)
	} else {
		b.command(append([]string{"setsid", "-f"}, b.Start.Args...)...)
	}
}

func (b *box) stop() {
	b.t.Helper()
	if b.Unit != "" {
		b.command("systemctl", "stop", b.Unit)
	} else {
		b.command("kill", b.master())
	}
	b.eventually(func() error {
		if left := b.processes(); len(left) > 0 {
			return fmt.Errorf("processes %v are left", left)
		}
		return nil
	})
}
