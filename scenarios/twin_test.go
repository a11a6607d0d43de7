package scenarios

import (
	"slices"
	"strings"
	"testing"
)

func TestATwinsMatrixPlansOneRunOnTheTarget(t *testing.T) {
	m, err := NewTwinMatrix(Twin{Root: "/srv/root"}, Decision{MayDrop: []string{"TLS1.2", "secp384r1"}, PeakRate: 100, Cores: 2})
	if err != nil {
		t.Fatal(err)
	}
	if d := m.Decision; !slices.Equal(d.MayDrop, []string{ClientTLS12, "P-384"}) || d.HeadroomPct != defaultHeadroomPct || d.Stall != defaultStall {
		t.Errorf("the decision is %+v", d)
	}
	plan, err := NewPlan(m, Options{})
	if err != nil {
		t.Fatal(err)
	}
	if len(plan.Runs) != 1 || plan.Runs[0].Mode() != ModeTwin || plan.Runs[0].Twin.Root != "/srv/root" || len(plan.Builds(m)) > 0 {
		t.Errorf("the plan is %+v", plan)
	}
	if obstacles := m.Obstacles(plan); len(obstacles) > 0 {
		t.Errorf("no go is possible: %v", obstacles)
	}
}

func TestATwinMayNotDropTheBrowser(t *testing.T) {
	for _, client := range []string{ClientPQBrowser, ClientSplitHello, "classic"} {
		if _, err := NewTwinMatrix(Twin{}, Decision{MayDrop: []string{client}}); err == nil || !strings.Contains(err.Error(), client) {
			t.Errorf("%s: got %v", client, err)
		}
	}
}

func TestAListenerIsExemptByItsAddressOrItsPort(t *testing.T) {
	d := Decision{Exempt: []string{"8443", "[::]:443"}}
	for listener, want := range map[string]bool{"0.0.0.0:8443": true, "[::]:443": true, "0.0.0.0:443": false, "0.0.0.0:18443": false} {
		if d.Exempts(listener) != want {
			t.Errorf("%s: exempt is not %v", listener, want)
		}
	}
}
