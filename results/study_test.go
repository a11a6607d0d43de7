package results_test

import (
	"testing"

	"github.com/pqlab/pqlab/results"
)

func TestALabsKindIsRecordedOrFollowsFromItsName(t *testing.T) {
	for _, c := range []struct {
		lab  results.Lab
		want results.LabKind
	}{
		{results.Lab{Name: "local", Kind: results.LabHosts}, results.LabHosts},
		{results.Lab{Name: "local"}, results.LabLocal},
		{results.Lab{Name: "local (exported)"}, results.LabLocal},
		{results.Lab{Name: "stack acme/dev"}, results.LabStack},
		{results.Lab{Name: "stack (exported)"}, results.LabStack},
		{results.Lab{Name: "hosts (exported)"}, results.LabHosts},
		{results.Lab{Name: "local rack.yaml"}, results.LabHosts},
		{results.Lab{Name: "stack.yaml"}, results.LabHosts},
	} {
		if got := c.lab.EffectiveKind(); got != c.want {
			t.Errorf("%q, recorded as %q, is of kind %q, want %q", c.lab.Name, c.lab.Kind, got, c.want)
		}
	}
}
