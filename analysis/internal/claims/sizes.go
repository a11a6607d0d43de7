package claims

import (
	"slices"

	"github.com/pqlab/pqlab/analysis/internal/measure"
	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/scenarios"
)

// size is one reading of so many bytes, in f's unit.
func size(f scenarios.Finding, bytes int64) []float64 {
	if f.Unit == scenarios.UnitMiB {
		return []float64{float64(bytes) / (1 << 20)}
	}
	return []float64{float64(bytes) / summary.Megabyte}
}

// buildReading has one value, or none if the build has no record.
func buildReading(s *summary.Summary, f scenarios.Finding, arm string) []float64 {
	b := s.BuildOf(arm)
	switch {
	case b == nil || b.Supplied() && f.Metric == scenarios.MetricBuildTime:
		return nil
	case f.Metric == scenarios.MetricBuildTime:
		return []float64{b.Seconds}
	case f.Metric == scenarios.MetricWithTLS:
		return size(f, b.Footprint.StrippedBytes+summary.LibraryBytes(*b))
	}
	return size(f, b.Footprint.StrippedBytes)
}

// memoryReading has one value, or none if the run does not give it.
func memoryReading(f scenarios.Finding, r summary.Run) []float64 {
	rise := func(from, to int64) []float64 { return []float64{100 * (float64(to)/float64(from) - 1)} }
	before, peak, swapped := firstSwapRSS(r)
	switch metric, m := f.Metric, r.Memory; {
	case metric == scenarios.MetricRSS:
		return size(f, m.Median.RSS)
	case metric == scenarios.MetricStartRSS:
		return size(f, m.Start.RSS)
	case metric == scenarios.MetricMasterRSS:
		return size(f, m.End.MasterRSS)
	case metric == scenarios.MetricWorkerRSS && m.Workers > 0:
		return size(f, m.Median.WorkerRSS/int64(m.Workers))
	case metric == scenarios.MetricGrowth && m.RSSSlope != nil:
		return size(f, int64(*m.RSSSlope))
	case metric == scenarios.MetricOverlapRSS && m.Overlap != nil:
		return size(f, m.Overlap.RSS)
	case metric == scenarios.MetricOverlapRise && m.Overlap != nil:
		return rise(m.Start.RSS, m.Overlap.RSS)
	case metric == scenarios.MetricPreSwapRSS && swapped:
		return size(f, before)
	case metric == scenarios.MetricSwapRSS && swapped:
		return size(f, peak)
	case metric == scenarios.MetricSwapRise && swapped:
		return rise(before, peak)
	}
	return nil
}

// firstSwapRSS gives the summed RSS just before a run's first completed swap, and
// its peak during that swap. It is false unless samples saw both, and two masters.
func firstSwapRSS(r summary.Run) (before, peak int64, ok bool) {
	i := slices.IndexFunc(r.Steps, func(s measure.Step) bool { return s.Kind == scenarios.Swap && s.Outcome == scenarios.OK })
	if i < 0 || r.Memory.Overlap == nil {
		return 0, 0, false
	}
	for _, reading := range r.Timeline.Readings {
		if reading.At < r.Steps[i].Start {
			before = reading.RSS
		} else if reading.At <= r.Steps[i].End {
			peak = max(peak, reading.RSS)
		}
	}
	return before, peak, before > 0 && peak > 0
}
