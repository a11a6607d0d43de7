// Package stats holds the arithmetic of the analysis.
//
// A figure that could not be measured is a nil *float64, never 0. A stratum
// holds the trials made under one condition, such as one rate.
package stats

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"
)

// Round keeps three decimals, so that output does not depend on the last bits
// of a processor's arithmetic.
func Round(x float64) float64 {
	if r := math.Round(x*1000) / 1000; r != 0 {
		return r
	}
	return 0 // never -0
}

// Ratio is a/b, rounded, or nil unless b is positive.
func Ratio(a, b float64) *float64 {
	if b <= 0 {
		return nil
	}
	return new(Round(a / b))
}

// Mean is the arithmetic mean of xs, which must not be empty.
func Mean(xs []float64) float64 { return stat.Mean(xs, nil) }

// Median is the middle of xs, or the mean of the two middle values. xs must not
// be empty.
func Median(xs []float64) float64 {
	s := slices.Sorted(slices.Values(xs))
	return (s[(len(s)-1)/2] + s[len(s)/2]) / 2
}

// Slope is the least-squares slope of ys against xs.
func Slope(xs, ys []float64) float64 {
	_, slope := stat.LinearRegression(xs, ys, nil, false)
	return slope
}

// Strata are positive measurements, grouped by condition. No stratum is empty.
type Strata [][]float64

// Center is the mean within each stratum, then the median over strata.
func (s Strata) Center() float64 {
	means := make([]float64, len(s))
	for i, trials := range s {
		means[i] = Mean(trials)
	}
	return Median(means)
}

// variance estimates the relative variance of Center, and its degrees of
// freedom. Scatter is pooled within strata, so that a difference between
// conditions is not taken for noise. Only the middle strata count as averaged,
// since the median rests on them alone.
func (s Strata) variance() (variance, freedom float64) {
	var squares float64
	for _, trials := range s {
		mean := Mean(trials)
		for _, x := range trials {
			squares += (x/mean - 1) * (x/mean - 1)
		}
		freedom += float64(len(trials) - 1)
	}
	if freedom == 0 {
		return 0, 0
	}
	sorted := slices.Clone(s)
	slices.SortStableFunc(sorted, func(a, b []float64) int { return cmp.Compare(Mean(a), Mean(b)) })
	middle := sorted[(len(s)-1)/2 : len(s)/2+1]
	for _, trials := range middle {
		weight := Mean(trials) / s.Center() / float64(len(middle))
		variance += weight * weight * squares / freedom / float64(len(trials))
	}
	return variance, freedom
}

// ChangeInterval is the 95% Student interval, in percent, of the change from
// one Center to another. It is nil if either side has no repeated trial.
func ChangeInterval(from, to Strata) *[2]float64 {
	v1, f1 := from.variance()
	v2, f2 := to.variance()
	if f1 == 0 || f2 == 0 {
		return nil
	}
	var half float64
	if v := v1 + v2; v > 0 {
		welch := v * v / (v1*v1/f1 + v2*v2/f2)
		half = distuv.StudentsT{Sigma: 1, Nu: welch}.Quantile(0.975) * math.Sqrt(v)
	}
	ratio := to.Center() / from.Center()
	return &[2]float64{Round(100 * (ratio*math.Exp(-half) - 1)), Round(100 * (ratio*math.Exp(half) - 1))}
}

// Interval is the 95% Student interval of Center. It is nil without a repeated trial.
func (s Strata) Interval() *[2]float64 {
	variance, freedom := s.variance()
	if freedom == 0 {
		return nil
	}
	half := distuv.StudentsT{Sigma: 1, Nu: freedom}.Quantile(0.975) * math.Sqrt(variance)
	return &[2]float64{Round(s.Center() * math.Exp(-half)), Round(s.Center() * math.Exp(half))}
}

// MeanInterval is the 95% Student interval of the mean of independent trials.
// It is nil with fewer than two.
func MeanInterval(trials []float64) *[2]float64 {
	n := float64(len(trials))
	if n < 2 {
		return nil
	}
	mean, deviation := stat.MeanStdDev(trials, nil)
	half := distuv.StudentsT{Sigma: 1, Nu: n - 1}.Quantile(0.975) * deviation / math.Sqrt(n)
	return &[2]float64{Round(mean - half), Round(mean + half)}
}

// Scatter is the standard deviation of ys about their least-squares line.
func Scatter(xs, ys []float64) float64 {
	slope := Slope(xs, ys)
	rest := make([]float64, len(ys))
	for i := range ys {
		rest[i] = ys[i] - slope*xs[i]
	}
	return stat.StdDev(rest, nil)
}
