package stats

import (
	"math"
	"math/rand/v2"
	"testing"
	"time"
)

func TestIntervalForOneRateIsStudents(t *testing.T) {
	// Each mean has a relative error of 0.1/√3, and t is 2.776 at 4 degrees of freedom.
	got := ChangeInterval(Strata{{90, 100, 110}}, Strata{{180, 200, 220}})
	half := 2.776445 * 0.1 * math.Sqrt(2.0/3)
	for i, want := range []float64{100 * (2*math.Exp(-half) - 1), 100 * (2*math.Exp(half) - 1)} {
		if math.Abs(got[i]-want) > 0.01 {
			t.Errorf("bound %d is %v, want %v", i, got[i], want)
		}
	}
}

func TestNoIntervalWithoutRepeatedTrials(t *testing.T) {
	if got := ChangeInterval(Strata{{1}, {2}, {3}}, Strata{{1, 2}}); got != nil {
		t.Errorf("got %v", *got)
	}
}

func TestIntervalsCoverTheTruth(t *testing.T) {
	for _, c := range []struct {
		name   string
		levels []float64
		trials int
	}{
		{"one rate", []float64{400}, 3},
		{"two rates, two trials", []float64{500, 400}, 2},
		{"four rates far apart", []float64{800, 600, 450, 300}, 3},
		{"four rates alike", []float64{400, 400, 400, 400}, 3},
	} {
		random := rand.New(rand.NewPCG(1, 2))
		draw := func(factor float64) Strata {
			strata := make(Strata, len(c.levels))
			for i, level := range c.levels {
				for range c.trials {
					strata[i] = append(strata[i], factor*level*(1+0.05*random.NormFloat64()))
				}
			}
			return strata
		}
		const studies = 2000
		covered := 0
		for range studies {
			if interval := ChangeInterval(draw(1), draw(1.2)); interval[0] <= 20 && 20 <= interval[1] {
				covered++
			}
		}
		share := 100 * float64(covered) / studies
		t.Logf("%s: %.1f%%", c.name, share)
		if share < 94 || share > 99.5 {
			t.Errorf("%s: %.1f%% of the intervals hold the true change", c.name, share)
		}
	}
}

func TestPercentilesAreWithinATenthOfAPercent(t *testing.T) {
	var h Histogram
	if got := h.Micros(50); got != nil {
		t.Errorf("an empty histogram gives %v", *got)
	}
	for i := range 10_000 {
		h.Add(time.Duration(i+1) * 100 * time.Microsecond)
	}
	for percentile, want := range map[float64]float64{50: 500_000, 99: 990_000} {
		if got := *h.Micros(percentile); math.Abs(got/want-1) > 0.001 {
			t.Errorf("p%v is %v, want %v", percentile, got, want)
		}
	}
}
