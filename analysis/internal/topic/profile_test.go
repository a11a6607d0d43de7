package topic

import (
	"strings"
	"testing"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
	"github.com/pqlab/pqlab/results"
)

func profileStudy(t *testing.T, record func(arm string, requests float64) []results.Measurement) *summary.Summary {
	t.Helper()
	study := studytest.Experiments(t, `[{name: p, arms: [A, B], rates: [100], profile: true, interleave: {block: 100ms, rounds: 30}, compare: [[A, B]]}]`)
	return deriveEdited(t, study, func(r *studytest.Run) {
		for _, arm := range r.Plan.Arms {
			for _, m := range record(arm, float64(len(r.Requests)/2)) {
				m.Labels["arm"] = arm
				r.Record.Measurements = append(r.Record.Measurements, m)
			}
		}
	})
}

func TestAProfileComparesSharesAndWarnsOfItsCost(t *testing.T) {
	for _, kernel := range []string{"true", "false"} {
		s := profileStudy(t, func(arm string, requests float64) []results.Measurement {
			return []results.Measurement{
				{Name: results.ProfileSamples, Value: 10000, Labels: map[string]string{"event": "cycles", "kernel": kernel}},
				{Name: results.ProfileCycles, Value: 1000 * requests, Labels: map[string]string{}},
				{Name: results.ProfileLibrary, Value: map[string]float64{"A": 48, "B": 52}[arm], Labels: map[string]string{"library": results.ProfileOpenSSL}},
			}
		})
		topic := profile(s)
		change := measuredAs(topic, "tls_cpu_share_change_points", "from=A", "to=B")
		wantFigure(t, change, 4, 2.615, 5.385)
		wantFigure(t, measuredAs(topic, "request_cycles", "arm=A"), 1000, 980.4, 1019.6)
		if applies := change[0].Caveat != ""; applies != (kernel == "false") {
			t.Errorf("with kernel %s the doubt is %q", kernel, change[0].Caveat)
		}
		if !strings.Contains(strings.Join(s.Warnings, "\n"), "perf's sampling") {
			t.Errorf("warnings: %q", s.Warnings)
		}
	}
}

func TestARunCountsWithoutItsProfile(t *testing.T) {
	s := profileStudy(t, func(string, float64) []results.Measurement {
		return []results.Measurement{{Name: results.ProfileUnavailable, Value: 1, Labels: map[string]string{"reason": "install perf"}}}
	})
	topic := profile(s)
	if s.Verdict != verdict.Pass || len(topic.Measurements) > 0 || len(topic.Findings) != 1 || !strings.Contains(topic.Findings[0], "install perf") {
		t.Errorf("%s: %+v", s.Verdict, topic)
	}
}
