package measure

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/pqlab/pqlab/analysis/internal/stats"
	"github.com/pqlab/pqlab/results"
)

// MinSlopeSpan is the shortest span over which memory growth is fitted. In
// less, a few pages of warm-up would extrapolate to megabytes an hour.
const MinSlopeSpan = 5 * time.Minute

// series is one server's samples in order of time. It is never empty.
type series []results.Sample

// readSeries gives each server's samples, by its arm.
func readSeries(runDir string, shift time.Duration) (map[string]series, error) {
	samples, err := results.ReadSamples(runDir)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(samples, func(a, b results.Sample) int { return cmp.Compare(a.At, b.At) })
	byArm := map[string]series{}
	for _, sample := range samples {
		sample.At += shift
		byArm[sample.Server] = append(byArm[sample.Server], sample)
	}
	return byArm, nil
}

func (s series) nearest(t time.Duration) results.Sample {
	return slices.MinFunc(s, func(a, b results.Sample) int { return cmp.Compare((a.At - t).Abs(), (b.At - t).Abs()) })
}

// around gives the closest samples that enclose i.
func (s series) around(i interval) (before, after results.Sample) {
	first, last := 0, len(s)-1
	for first < last && s[first+1].At <= i.from {
		first++
	}
	for last > first && s[last-1].At >= i.to {
		last--
	}
	return s[first], s[last]
}

// inside gives the first and last samples within i. With under two, they are the same.
func (s series) inside(i interval) (first, last results.Sample) {
	from := slices.IndexFunc(s, func(x results.Sample) bool { return x.At >= i.from })
	if from < 0 {
		from = len(s) - 1
	}
	to := from
	for to+1 < len(s) && s[to+1].At <= i.to {
		to++
	}
	return s[from], s[to]
}

func (s series) hostBusyOver(i interval) *float64 { return hostBusy(s.around(i)) }

func hostBusy(first, last results.Sample) *float64 {
	total := last.HostTotal - first.HostTotal
	taken := last.HostBusy - first.HostBusy + last.HostSteal - first.HostSteal
	return busy(min(taken, total), total, 1)
}

// memory is nil if no sample within span read memory.
func (s series) memory(span interval) *Memory {
	var m Memory
	var within series
	for _, sample := range s {
		u := usage(sample)
		if u.RSS == 0 {
			continue
		}
		if span.holds(sample.At) {
			within = append(within, sample)
		}
		if sample.Masters > 1 {
			m.Overlap = peak(m.Overlap, u)
		}
	}
	if len(within) == 0 {
		return nil
	}
	first, last := within[0], within[len(within)-1]
	byRSS := slices.Clone(within)
	slices.SortStableFunc(byRSS, func(a, b results.Sample) int { return cmp.Compare(usage(a).RSS, usage(b).RSS) })
	m.Start, m.Median, m.End = usage(first), usage(byRSS[len(byRSS)/2]), usage(last)
	// Samples come slightly late, so a span of just the minimum may look shorter.
	if length := last.At - first.At; length.Round(5*time.Second) >= MinSlopeSpan {
		m.RSSSlope, m.PSSSlope = within.slopes(first.At + length/5)
	}
	return &m
}

// slopes fits RSS and PSS, in bytes an hour, to the samples after the warm-up.
func (s series) slopes(warm time.Duration) (rss, pss *float64) {
	const fewest = 10
	var hours, rsses, psses []float64
	for _, sample := range s {
		if sample.At >= warm {
			u := usage(sample)
			hours, rsses, psses = append(hours, sample.At.Hours()), append(rsses, float64(u.RSS)), append(psses, float64(u.PSS))
		}
	}
	if len(hours) < fewest || hours[0] == hours[len(hours)-1] {
		return nil, nil
	}
	whole := func(x float64) *float64 { return new(stats.Round(math.Round(x))) }
	return whole(stats.Slope(hours, rsses)), whole(stats.Slope(hours, psses))
}

func usage(s results.Sample) Usage {
	return Usage{RSS: s.MasterRSS + s.WorkerRSS, PSS: s.MasterPSS + s.WorkerPSS, MasterRSS: s.MasterRSS, WorkerRSS: s.WorkerRSS}
}

func peak(old *Usage, u Usage) *Usage {
	if old == nil {
		return &u
	}
	return &Usage{max(old.RSS, u.RSS), max(old.PSS, u.PSS), max(old.MasterRSS, u.MasterRSS), max(old.WorkerRSS, u.WorkerRSS)}
}
