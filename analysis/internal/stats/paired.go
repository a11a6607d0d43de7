package stats

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// FewestRounds is the shortest trial that a paired interval rests on.
	FewestRounds = 5
	// trimmed is the share of rounds set aside at each end.
	trimmed = 0.15
)

// Paired holds, for each trial, the logarithm of one arm's figure over
// another's in each round, in order of time. No trial is empty.
type Paired [][]float64

// Change is an estimate of a logarithmic ratio.
type Change struct {
	Log float64
	// Half is half the width of the 95% interval, or nil with too few rounds.
	Half *float64
	// BetweenTrials is set when trials differ by more than their rounds explain,
	// so that more trials narrow the interval and more rounds do not.
	BetweenTrials bool
}

// Percent turns a logarithmic ratio into a change in percent.
func Percent(log float64) float64 { return Round(100 * math.Expm1(log)) }

// Change averages the trials' trimmed means. A disturbance is as likely to hit
// one arm as the other, so trimming both ends alike removes it without bias.
func (p Paired) Change() Change {
	k := float64(len(p))
	means := make([]float64, len(p))
	var within, spread float64
	enough := true
	for i, rounds := range p {
		var influence []float64
		means[i], influence = trimmedMean(rounds)
		if len(rounds) < FewestRounds {
			enough = false
			continue
		}
		variance, freedom := varianceOfMean(influence)
		variance /= k * k
		within += variance
		spread += variance * variance / freedom
	}
	c := Change{Log: Mean(means)}
	if !enough {
		return c
	}
	// Each trial has its own processes, and they may differ for as long as they live.
	var excess float64
	if len(p) > 1 {
		between := stat.Variance(means, nil) / k
		excess = max(between-within, 0)
		if excess > 0 {
			spread = max(spread, between*excess/(k-1))
		}
	}
	c.Half, c.BetweenTrials = new(0.0), excess > within
	if variance := within + excess; spread > 0 {
		*c.Half = distuv.StudentsT{Sigma: 1, Nu: variance * variance / spread}.Quantile(0.975) * math.Sqrt(variance)
	}
	return c
}

// trimmedMean also gives the series whose plain mean varies as the trimmed one does.
func trimmedMean(xs []float64) (mean float64, influence []float64) {
	n := len(xs)
	cut := int(trimmed * float64(n))
	kept := slices.Sorted(slices.Values(xs))[cut : n-cut]
	influence = make([]float64, n)
	for i, x := range xs {
		influence[i] = min(max(x, kept[0]), kept[len(kept)-1]) * float64(n) / float64(len(kept))
	}
	return Mean(kept), influence
}

// varianceOfMean is the equal-weighted cosine estimator. It looks only at the
// slowest waves in xs, which is where drift and correlation put their power.
func varianceOfMean(xs []float64) (variance, freedom float64) {
	const fewestWaves = 6
	n := float64(len(xs))
	waves := min(len(xs)-1, max(fewestWaves, int(0.45*math.Cbrt(n*n))))
	mean := Mean(xs)
	for j := 1; j <= waves; j++ {
		var sum float64
		for i, x := range xs {
			sum += (x - mean) * math.Cos(math.Pi*float64(j)*(float64(i)+0.5)/n)
		}
		variance += 2 * sum * sum / n
	}
	return variance / float64(waves) / n, float64(waves)
}
