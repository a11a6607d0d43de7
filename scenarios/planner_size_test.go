package scenarios

import (
	"strings"
	"testing"
)

func TestARunThatTheReportCouldNotReadIsNotPlanned(t *testing.T) {
	for want, experiment := range map[string]string{
		"samples, more than the report reads": "arms: [A, B, C, D, E, F], rates: 100, interleave: {block: 100ms, rounds: 28000}",
		"a search could last longer":          "arms: A, rates: 100, saturate: {probe: 10m, probes: 200}",
		"would start 102400 workers":          "arms: F, rates: 10, steps: [" + strings.Repeat("reload, ", 99) + "reload]",
	} {
		m, err := Parse("big.yaml", []byte(`builds: {b: {nginx: 1.26.3, openssl: 3.5.7}}
arms: {A: {build: b}, B: {build: b}, C: {build: b}, D: {build: b}, E: {build: b}, F: {build: b, workers: 1024}}
experiments: [{name: e, `+experiment+"}]\n"))
		if err == nil {
			_, err = NewPlan(m, Options{})
		}
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
