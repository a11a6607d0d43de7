package recipe

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/builders/internal/source"
	"github.com/pqlab/pqlab/builders/internal/toolchain"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
	"github.com/pqlab/pqlab/scenarios/catalog"
)

func mustNewBuild(t *testing.T, spec scenarios.Build) Build {
	t.Helper()
	b, err := NewBuild(spec)
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func TestEveryCatalogEntryHasItsRecipe(t *testing.T) {
	var names []string
	for _, entry := range catalog.Servers() {
		names = append(names, entry.Name())
		s, err := serverNamed(entry.Name())
		if err != nil {
			t.Error(err)
		} else if entry.Supports("configure") != (s.checkConfigure != nil) {
			t.Errorf("the catalog and the recipe disagree on whether %s takes configure flags", entry.Title())
		}
	}
	for _, entry := range catalog.Libraries() {
		names = append(names, entry.Name())
		if _, err := libraryNamed(entry.Name()); err != nil {
			t.Error(err)
		}
	}
	if slices.Sort(names); len(slices.Compact(names)) != len(servers())+len(libraries()) {
		t.Errorf("want one recipe for each of %q, no more, and no name twice", names)
	}
}

// A change of key would empty every user's cache.
func TestKeysAreThoseOfTheFirstRelease(t *testing.T) {
	c := Compiler{Toolchain: toolchain.Identity{Facts: []string{"gcc"}, OpenSSLFacts: []string{"libssl"}}}
	for _, want := range []struct {
		server, from string
		shared       bool
		keys         string
	}{
		{"nginx", "distro", false, "nginx-72346a18a91e26ca7476bb50 openssl-7abf869fc0e916ac1410d093 openssl-aa48aa2e6494c86eced1f11b"},
		{"nginx", "apt", false, "nginx-451db6461aa5970309a42aeb openssl-7abf869fc0e916ac1410d093 openssl-ba2e0eb5ad49ca69996d1b5d"},
		{"haproxy", "apt", false, "haproxy-fab1f773a48ade2f2b3d1842 openssl-cbfd8fdbc614ae4f135c5cb9 openssl-abea1772e41b45fefbbc3e69"},
		{"haproxy", "apt", true, "haproxy-10bc893b47c9e18ff09f6ef1 openssl-475581698fe693101968ff09 openssl-c809f8ec71c9ad3d472bbe62"},
	} {
		b := mustNewBuild(t, scenarios.Build{Server: want.server, Shared: want.shared})
		b.Server.Source = results.Source{Name: want.server, SHA256: "1"}
		b.Library.Source = results.Source{Name: "openssl", Version: "3.5.7", SHA256: "2", From: want.from}
		// To link a shared library would compile it.
		link := sharedLinkage(c.libraryEntry(b).Key, "/cache/lib", compiledLibrary{})
		if !want.shared {
			var err error
			if link, err = c.link(t.Context(), b); err != nil {
				t.Fatal(err)
			}
		}
		got := strings.Join([]string{c.serverEntry(b, link).Key, c.libraryEntry(b).Key, c.programEntry(b, link).Key}, " ")
		if strings.ReplaceAll(got, "builds/", "") != want.keys {
			t.Errorf("%+v: got %s", want, got)
		}
	}
}

func TestBinaryMustRunTheOpenSSLItWasMeantTo(t *testing.T) {
	const banner = "nginx version: nginx/1.26.3\nbuilt by gcc 12.2.0\nbuilt with OpenSSL 3.0.2 15 Mar 2022%s\nTLS SNI support enabled\n"
	libssl := []string{"/lib/libssl.so.3"}
	for _, c := range []struct {
		version, from, running string
		shared                 []string
		want                   string
	}{
		{"3.0.2", "distro", "", libssl, "OpenSSL 3.0.2 15 Mar 2022<nil>"},
		{"3.0.2-mine", "url", "", nil, "OpenSSL 3.0.2 15 Mar 2022<nil>"},
		{"3.0.2", "distro", " (running with OpenSSL 3.5.7 9 Jun 2026)", libssl, "but runs with OpenSSL 3.5.7"},
		{"3.0.2", "apt", " (running with LibreSSL 3.0.2)", nil, "but runs with LibreSSL 3.0.2"},
		{"3.0.20", "apt", "", nil, "but runs with OpenSSL 3.0.2 "},
		{"3.0.2", "apt", "", libssl, "but loads /lib/libssl.so.3"},
		{"3.0.2", "distro", "", nil, "but loads none"},
	} {
		b := mustNewBuild(t, scenarios.Build{Server: scenarios.Nginx})
		b.Server.Version, b.Library.Version, b.Library.From = "1.26.3", c.version, c.from
		loaded, err := b.checkBanner(fmt.Sprintf(banner, c.running), c.shared)
		if got := fmt.Sprint(loaded, err); !strings.Contains(got, c.want) {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestKeyFollowsSourceFlagsAndToolchain(t *testing.T) {
	key := func(hash, from, flag, compiler string) string {
		var c Compiler
		c.Toolchain.Facts = []string{compiler}
		return c.entry(source.Choice{Source: results.Source{SHA256: hash, From: from}}, flag).Key
	}
	base := key("1", "apt", "-a", "gcc")
	if slices.Contains([]string{key("2", "apt", "-a", "gcc"), key("1", "apt", "-b", "gcc"), key("1", "apt", "-a", "clang")}, base) {
		t.Error("different builds share a key")
	}
	if key("1", "folder", "-a", "gcc") != base {
		t.Error("the key depends on where the archive came from")
	}
}
