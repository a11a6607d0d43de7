package scenarios

import (
	"slices"
	"strings"
	"testing"
)

func TestABlockMustHoldAWholeConnectionAfterScaling(t *testing.T) {
	text := withKeys("arms: [A, B], rates: 1000, client: {keepalive: 400}, interleave: {block: 400ms}", "")
	onlyRun(t, text, Options{TimeScale: 0.1})
	_, err := NewPlan(mustParse(t, text), Options{RateScale: 0.5})
	for _, want := range []string{"200 of a connection's 400 requests", "interleave.block at least 800ms"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestTheLeanDriverOffersEveryKnownGroup(t *testing.T) {
	for _, g := range knownGroups() {
		run := onlyRun(t, withKeys("arms: B, rates: 1, duration: 1s, client: {driver: lean, groups: "+g.name+"}", ""), Options{})
		if !slices.Equal(run.Client.Groups, []string{g.name}) {
			t.Errorf("%s became %v", g.name, run.Client.Groups)
		}
	}
}
