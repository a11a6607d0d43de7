package stats_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/pqlab/pqlab/analysis/internal/stats"
)

func TestPairedIntervalsOfFewTrialsCoverTheTruth(t *testing.T) {
	const studies = 2000
	for _, process := range []float64{0, 0.01, 0.02} {
		for _, trials := range []int{2, 3} {
			random, m := rand.New(rand.NewPCG(1, 2)), machine{drift: 0.02, noise: 0.04, process: process}
			var covered, half float64
			for range studies {
				var p stats.Paired
				for range trials {
					p = append(p, m.trial(random, 100, 0))
				}
				change := p.Change()
				if math.Abs(change.Log) <= *change.Half {
					covered += 100.0 / studies
				}
				half += 100 * *change.Half / studies
			}
			t.Logf("%d trials %g%% apart: %.1f%% covered, ±%.2f%%", trials, 100*process, covered, half)
			if covered < 93 || covered > 97 {
				t.Error("want 93 to 97% covered")
			}
		}
	}
}

func TestPairedTrialsFollowStudentsTable(t *testing.T) {
	trial := func(log float64) []float64 { return slices.Repeat([]float64{log}, stats.FewestRounds) }
	change := stats.Paired{trial(0.08), trial(0.10), trial(0.12)}.Change()
	if want := 4.303 * 0.02 / math.Sqrt(3); math.Abs(*change.Half-want) > 1e-5 {
		t.Errorf("got ±%g, want ±%g", *change.Half, want)
	}
	// 2.571/√6 is above 1, and 2.447/√7 below.
	if got := change.TrialsFor(0.02); got != 7 {
		t.Errorf("%d trials for an interval of one standard deviation, want 7", got)
	}
}
