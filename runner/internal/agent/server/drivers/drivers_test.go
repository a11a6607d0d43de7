package drivers

import (
	"testing"

	"github.com/pqlab/pqlab/scenarios/catalog"
)

func TestEveryServerInTheCatalogHasOneDriver(t *testing.T) {
	t.Parallel()
	for _, s := range catalog.Servers() {
		kind, err := Named(s.Name())
		if err != nil {
			t.Errorf("%s has no driver; add it to All", s.Title())
		} else if kind.ConfigFile == "" || kind.StopSignal == 0 || kind.NewDriver == nil {
			t.Errorf("%s lacks a required field: %+v", s.Title(), kind)
		}
	}
	if drivers, servers := len(All()), len(catalog.Servers()); drivers != servers {
		t.Errorf("there are %d drivers for %d servers", drivers, servers)
	}
}

func TestAnUnknownServerGetsNoOtherServersDriver(t *testing.T) {
	t.Parallel()
	if kind, err := Named("nonesuch"); err == nil {
		t.Errorf("got the driver of %s", kind.Name)
	}
}
