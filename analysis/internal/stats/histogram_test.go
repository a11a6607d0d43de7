package stats

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func TestPercentilesAgreeWithAnExactSort(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, n := range []int{100, 1500, 50_000} {
		var h Histogram
		micros := make([]float64, n)
		for i := range micros {
			micros[i] = 200 + 1000*math.Exp(random.NormFloat64())
			if random.IntN(50) == 0 {
				micros[i] *= 100 // a stall
			}
			h.Add(time.Duration(micros[i] * 1000))
		}
		slices.Sort(micros)
		for _, percentile := range []int{50, 99} {
			if got, want := *h.Micros(float64(percentile)), micros[n*percentile/100-1]; math.Abs(got/want-1) > 0.01 {
				t.Errorf("p%d of %d is %v, want %v", percentile, n, got, want)
			}
		}
	}
}
