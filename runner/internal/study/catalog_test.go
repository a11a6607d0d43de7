package study

import (
	"strings"
	"testing"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/job"
	"github.com/pqlab/pqlab/scenarios"
	"github.com/pqlab/pqlab/scenarios/catalog"
)

func TestTheCatalogSaysWhichSuppliedServerTakesNamedGroups(t *testing.T) {
	plan := &scenarios.Plan{Runs: []scenarios.Run{{Arms: []string{"A"}}}}
	for _, server := range append(catalog.Servers(), catalog.ServerNamed("acmed")) {
		err := checkServers(&scenarios.Matrix{
			Builds: []scenarios.Build{{Name: "own", Server: server.Name(), Binary: "server"}},
			Arms:   []scenarios.Arm{{Name: "A", Build: "own", NamedGroups: "X25519"}},
		}, plan)
		if (err == nil) != server.Supports("named_groups") || err != nil && !strings.Contains(err.Error(), server.Title()) {
			t.Errorf("%s: got %v", server.Name(), err)
		}
	}
}

func TestAChangedBuildIsDescribedByItsOwnServerAndLibrary(t *testing.T) {
	f := &Folder{Dir: t.TempDir()}
	build := results.Build{
		Name: "own", Server: results.Source{Name: "acmed", Version: "1.0"},
		OpenSSL: results.Source{Name: "toytls", Version: "2.0"}, LoadedTLS: "ToyTLS 2.0",
	}
	if err := results.WriteBuild(f.Dir, &build); err != nil {
		t.Fatal(err)
	}
	build.LoadedTLS = "ToyTLS 2.1"
	err := f.checkBuilds([]job.Built{{Record: build}})
	if err == nil || !strings.Contains(err.Error(), "was acmed 1.0 with ToyTLS 2.0") || !strings.Contains(err.Error(), "now acmed 1.0 with ToyTLS 2.1") {
		t.Errorf("got %v", err)
	}
}
