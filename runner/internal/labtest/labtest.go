// Package labtest holds what the tests of several packages share: one locked
// build cache, and turns at the machine's cores.
package labtest

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/gofrs/flock"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/scenarios"
)

// Skip skips a test for want of something outside it. In CI it fails instead.
func Skip(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Need returns the path of an outside program, on PATH or where `make test`
// installs it, or skips the test.
func Need(t testing.TB, program string) string {
	t.Helper()
	path, err := exec.LookPath(program)
	if cache, _ := os.UserCacheDir(); err != nil {
		path, err = exec.LookPath(filepath.Join(cache, "pqlab-tools", "bin", program))
	}
	if err != nil {
		Skip(t, "%s is not installed; `make test` installs it", program)
	}
	return path
}

// Cache returns the shared build cache.
func Cache(t testing.TB) string {
	t.Helper()
	cache, err := builders.DefaultCache()
	if err == nil {
		err = os.MkdirAll(cache, 0o700)
	}
	if err != nil {
		t.Fatal(err)
	}
	return cache
}

// Turn waits until no other test, of any package, has the cores, and keeps
// them to the test's end. A test takes one turn: its subtests must not.
func Turn(t testing.TB) {
	t.Helper()
	lock := flock.New(filepath.Join(Cache(t), "test-turn.lock"))
	if err := lock.Lock(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = lock.Close() })
}

// Builds returns nginx with OpenSSL 3.0 as "ossl30" and with 3.5 as "ossl35",
// as the quick matrix builds them. It skips the test under -short.
func Builds(t testing.TB) map[string]builders.Artifact {
	t.Helper()
	if testing.Short() {
		t.Skip("needs real nginx, which takes minutes to build")
	}
	if runtime.GOOS != "linux" {
		Skip(t, "servers are built and run on Linux only")
	}
	builder := builders.Builder{Cache: Cache(t), Sources: []string{"apt"}, Say: func(line string) { t.Log(line) }}
	if err := builder.Prepare(t.Context()); err != nil {
		Skip(t, "cannot build nginx: %v", err)
	}
	nginx := []scenarios.Version{{Number: "1.26.3"}}
	artifacts := map[string]builders.Artifact{}
	for name, openssl := range map[string][]scenarios.Version{
		"ossl30": {{Distro: true, Number: "3.0"}, {Number: "3.0.20"}, {Number: "3.0"}},
		"ossl35": {{Number: "3.5.7"}, {Number: "3.5"}},
	} {
		artifact, err := builder.Build(t.Context(), scenarios.Build{Name: name, Server: scenarios.Nginx, Versions: nginx, OpenSSL: openssl})
		if err != nil {
			t.Fatal(err)
		}
		artifacts[name] = artifact
	}
	return artifacts
}
