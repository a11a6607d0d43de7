package labtest

import (
	"runtime"
	"testing"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/scenarios"
)

// Builds returns nginx with OpenSSL 3.0 as "ossl30" and with 3.5 as "ossl35",
// as the quick matrix builds them. It skips the test under -short.
func Builds(t testing.TB) map[string]builders.Artifact {
	t.Helper()
	return buildAll(t, nginx())
}

// HAProxyBuilds is Builds for HAProxy. Its "ossl35" has shared libraries.
func HAProxyBuilds(t testing.TB) map[string]builders.Artifact {
	t.Helper()
	builds := nginx()
	for name, build := range builds {
		build.Server, build.Versions = scenarios.HAProxy, []scenarios.Version{{Number: "3.0.11"}, {Number: "3.0"}}
		build.Shared = name == "ossl35"
		builds[name] = build
	}
	return buildAll(t, builds)
}

// OpenSSL returns the path of the openssl program of one of Builds.
func OpenSSL(t testing.TB, name string) string {
	t.Helper()
	build, ok := nginx()[name]
	if !ok {
		t.Fatalf("there is no build %q; use ossl30 or ossl35", name)
	}
	program, err := builder(t).OpenSSL(t.Context(), build)
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func nginx() map[string]scenarios.Build {
	builds := map[string]scenarios.Build{}
	for name, openssl := range map[string][]scenarios.Version{
		"ossl30": {{Distro: true, Number: "3.0"}, {Number: "3.0.20"}, {Number: "3.0"}},
		"ossl35": {{Number: "3.5.7"}, {Number: "3.5"}},
	} {
		builds[name] = scenarios.Build{Name: name, Server: scenarios.Nginx, Versions: []scenarios.Version{{Number: "1.26.3"}}, OpenSSL: openssl}
	}
	return builds
}

func builder(t testing.TB) *builders.Builder {
	t.Helper()
	if testing.Short() {
		t.Skip("needs real servers, which take minutes to build")
	}
	if runtime.GOOS != "linux" {
		Skip(t, "servers are built and run on Linux only")
	}
	b := &builders.Builder{Cache: Cache(t), Sources: []string{"apt"}, Say: func(line string) { t.Log(line) }}
	if err := b.Prepare(t.Context()); err != nil {
		Skip(t, "cannot build servers: %v", err)
	}
	return b
}

func buildAll(t testing.TB, builds map[string]scenarios.Build) map[string]builders.Artifact {
	t.Helper()
	b, artifacts := builder(t), map[string]builders.Artifact{}
	for name, build := range builds {
		artifact, err := b.Build(t.Context(), build)
		if err != nil {
			t.Fatal(err)
		}
		artifacts[name] = artifact
	}
	return artifacts
}
