package decision_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

// dearP384 makes a handshake with P-384 cost four times the others' 400 µs.
func dearP384(r *studytest.Run) {
	r.Charge(func(q results.Request) time.Duration {
		if q.Group == "P-384" {
			return 4 * studytest.ServerCPU
		}
		return studytest.ServerCPU
	})
}

// interrupts adds a multiple of the servers' CPU to the host, as time in interrupts.
func interrupts(times int) func(*studytest.Run) {
	return func(r *studytest.Run) {
		for i := range r.Samples {
			s := &r.Samples[i]
			s.HostInterrupts = time.Duration(times) * s.HostBusy
			s.HostBusy += s.HostInterrupts
		}
	}
}

func busyNeighbour(r *studytest.Run) {
	for i := range r.Samples {
		r.Samples[i].HostBusy = r.Samples[i].HostTotal
	}
}

// withoutPlannedExperiment makes a study as the first release planned it.
func withoutPlannedExperiment(s *results.Study) {
	s.Matrix.Experiments = slices.DeleteFunc(s.Matrix.Experiments, func(e scenarios.Experiment) bool { return e.PlannedFor != "" })
	s.Plan.Runs = slices.DeleteFunc(s.Plan.Runs, func(r scenarios.Run) bool { return r.Experiment == "headroom" })
}

func TestHeadroom(t *testing.T) {
	type swaps = []string
	peak := func(text string) swaps { return swaps{"peak_rate: 2000, cores: 2", text} }
	// The lab has two CPUs, so 400/s is near a peak of 200/s for a core, which takes 8% of it.
	near := func(text string) swaps { return append(peak(text), "rates: 40,", "rates: 400,") }
	p384 := swaps{"[X25519, P-256]", "[P-384]", "X25519MLKEM768, X25519", "X25519MLKEM768, P-384"}
	ownClassical := swaps{"decision:", "  - {name: own, arms: [A, B], rates: 40, client: {groups: [X25519, P-384]}, interleave: {rounds: 10}}\ndecision:"}
	for name, c := range map[string]struct {
		rehearsal
		result         summary.CheckResult
		measured, says string
	}{
		"far from the peak":   {rehearsal{}, summary.Held, "60% free", "not measured near the peak, which for this lab's 2 CPUs is 2,000/s"},
		"the upper end":       {rehearsal{edit: in("cpu", drift)}, summary.Held, "47% free", ""},
		"no room at all":      {rehearsal{replace: peak("peak_rate: 20000, cores: 2")}, summary.Failed, "none free: it takes 8.0 cores", ""},
		"another certificate": {rehearsal{replace: swaps{", own_certificate: true", ""}}, summary.Unknown, "", "own_certificate"},
		"a dear fallback":     {rehearsal{replace: append(peak("peak_rate: 3000, cores: 2"), p384...), edit: dearP384}, summary.Failed, "none free: it takes 4.8 cores", "a classical browser (P-384 at 40/s"},
		"room for a dear one": {rehearsal{replace: append(peak("peak_rate: 500, cores: 2"), p384...), edit: dearP384}, summary.Held, "60% free", ""},
		"a cheap group hides no dear one": {rehearsal{replace: swaps{
			"peak_rate: 2000", "peak_rate: 400", "X25519MLKEM768, X25519", "X25519MLKEM768, P-384, X25519",
			"decision:", "  - {name: own, arms: [A, B], rates: 400, client: {groups: X25519}, interleave: {rounds: 10}}\ndecision:",
		}, edit: dearP384}, summary.Held, "68% free", "P-384 at 40/s"},
		"a group that no browser gets": {rehearsal{replace: swaps{"X25519MLKEM768, X25519", "X25519MLKEM768, MLKEM512, X25519"}, edit: in("cpu", func(r *studytest.Run) {
			r.Each(0, time.Hour, func(q *results.Request) { q.Group = strings.Replace(q.Group, "X25519MLKEM768", "MLKEM512", 1) })
		})}, summary.Unknown, "", "with a post-quantum browser"},
		"no classical run":     {rehearsal{remove: "headroom-all-40-1"}, summary.Unknown, "", "with a classical browser"},
		"no classical group":   {rehearsal{replace: swaps{"X25519MLKEM768, X25519", "X25519MLKEM768"}}, summary.Held, "60% free", ""},
		"interrupts count":     {rehearsal{replace: peak("peak_rate: 1000, cores: 2"), edit: interrupts(1)}, summary.Held, "60% free", "plus 400 µs"},
		"but fail nothing":     {rehearsal{edit: interrupts(9)}, summary.Unknown, "none free: it takes 8.0 cores", "straddles"},
		"a busy neighbour":     {rehearsal{edit: busyNeighbour}, summary.Held, "56% free", "plus 40 µs"},
		"thin, and near":       {rehearsal{replace: near("peak_rate: 1600, cores: 8, headroom: 91.5%")}, summary.Held, "92% free", "for handshakes only"},
		"thin, on many cores":  {rehearsal{replace: near("peak_rate: 12800, cores: 64, headroom: 90%")}, summary.Unknown, "92% free", "may take 600 µs"},
		"wide, on many cores":  {rehearsal{replace: near("peak_rate: 12800, cores: 64, headroom: 87%")}, summary.Held, "92% free", ""},
		"thin, and far":        {rehearsal{replace: peak("peak_rate: 2000, cores: 2, headroom: 55%")}, summary.Unknown, "60% free", "may take 480 µs"},
		"short, and near":      {rehearsal{replace: near("peak_rate: 1600, cores: 8, headroom: 93%")}, summary.Failed, "92% free", ""},
		"short, and far below": {rehearsal{replace: peak("peak_rate: 2000, cores: 1")}, summary.Unknown, "20% free", "may cost less at the peak"},

		"released, thin":                {rehearsal{replace: peak("peak_rate: 100000, cores: 64"), study: withoutPlannedExperiment, edit: busyNeighbour}, summary.Held, "37% free", ""},
		"released, short":               {rehearsal{replace: peak("peak_rate: 2000, cores: 1"), study: withoutPlannedExperiment}, summary.Failed, "20% free", ""},
		"released, the fallback unseen": {rehearsal{replace: p384, study: withoutPlannedExperiment, edit: dearP384}, summary.Held, "60% free", ""},
		"released, the fallback seen":   {rehearsal{replace: slices.Concat(p384, ownClassical), study: withoutPlannedExperiment, edit: dearP384}, summary.Failed, "none free: it takes 3.2 cores", ""},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := c.decide(t)
			got := s.Checks[slices.IndexFunc(s.Checks, func(c summary.Check) bool { return c.Name == "headroom" })]
			if got.Result != c.result || got.Measured != c.measured || !strings.Contains(got.Evidence, c.says) {
				t.Errorf("got %+v, want %s, %q and %q", got, c.result, c.measured, c.says)
			}
			if listed := slices.ContainsFunc(s.NotMade, func(n summary.CheckNotMade) bool { return n.Name == "headroom" }); listed != (c.study != nil) {
				t.Errorf("checks not made: %+v", s.NotMade)
			}
		})
	}
}

func TestHeadroomTakesTheRateNearThePeak(t *testing.T) {
	s := rehearsal{
		replace: []string{"rates: 40,", "rates: [40, 400],", "peak_rate: 2000", "peak_rate: 400"},
		edit: func(r *studytest.Run) {
			if r.Plan.Rate == 40 {
				r.Charge(func(results.Request) time.Duration { return 2 * studytest.ServerCPU })
			}
		},
	}.decide(t)
	got := s.Checks[slices.IndexFunc(s.Checks, func(c summary.Check) bool { return c.Name == "headroom" })]
	if got.Measured != "92% free" || strings.Contains(got.Evidence, "not measured near") {
		t.Errorf("got %+v", got)
	}
}
