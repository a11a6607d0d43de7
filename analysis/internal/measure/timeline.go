package measure

import (
	"math"
	"math/bits"
	"time"

	"github.com/pqlab/pqlab/results"
)

const (
	// mostBins and mostReadings bound what a run keeps for its charts.
	mostBins     = 150
	mostReadings = 300
	// fewestInBin keeps a bin of a slow run from being mostly chance.
	fewestInBin = 20
)

// Timeline is a run's course over time, in a size that does not grow with the run.
type Timeline struct {
	// Bins are each Width long, from the run's start. Only load with steps has them.
	Width time.Duration
	Bins  []Bin
	// Readings are the memory samples, thinned to the highest of each stretch.
	Readings []Reading
	// TwoMasters are the periods in which more than one master lived.
	TwoMasters []Period
}

// Bin is one stretch of a timeline.
type Bin struct {
	// Completed counts the answers that arrived in the bin, so that a stall shows.
	Completed int
	// The rest describes the requests that were due in the bin. Latency is that
	// of the answered ones, within 1%.
	Share
	Errors   int
	P50, P99 time.Duration
}

// Reading is the server's memory at one moment.
type Reading struct {
	At time.Duration
	Usage
}

// Period is a stretch of a run.
type Period struct{ From, To time.Duration }

// binner fills a timeline's bins in the pass that reads the requests.
type binner struct {
	timeline  *Timeline
	latencies []coarseHistogram
}

// newBinner returns nil unless r has steps under load.
func newBinner(r *Run) *binner {
	if len(r.Plan.Steps) == 0 || r.Evidence.Scheduled == 0 {
		return nil
	}
	length := r.Evidence.LoadEnd
	width := roundWidth(length / time.Duration(min(max(r.Evidence.Scheduled/fewestInBin, 1), mostBins)))
	n := (length + width - 1) / width
	r.Timeline.Width, r.Timeline.Bins = width, make([]Bin, n)
	return &binner{&r.Timeline, make([]coarseHistogram, n)}
}

// roundWidth is the first round duration that is no shorter than least.
func roundWidth(least time.Duration) time.Duration {
	for decade := time.Millisecond; ; decade *= 10 {
		for _, width := range []time.Duration{decade, 2 * decade, 5 * decade / 2, 5 * decade} {
			if width >= least {
				return width
			}
		}
	}
}

func (b *binner) add(q *results.Request, share Share) {
	bins, width := b.timeline.Bins, b.timeline.Width
	due := min(max(int(q.Due/width), 0), len(bins)-1)
	if q.Error != "" {
		bins[due].Errors++
		return
	}
	bins[due].Add(share)
	b.latencies[due].add(q.Total)
	if done := int((q.Due + q.Total) / width); done >= 0 && done < len(bins) {
		bins[done].Completed++
	}
}

func (b *binner) finish() {
	for i := range b.timeline.Bins {
		bin := &b.timeline.Bins[i]
		bin.P50, bin.P99 = b.latencies[i].percentile(50, bin.Answered), b.latencies[i].percentile(99, bin.Answered)
	}
}

// coarseHistogram counts microseconds by their first seven bits. It is far
// smaller than a stats.Histogram, and a run needs one for each bin.
type coarseHistogram [26][128]uint32

func (h *coarseHistogram) add(d time.Duration) {
	us := uint32(min(max(d.Microseconds(), 0), math.MaxUint32))
	shift := max(bits.Len32(us)-7, 0)
	h[shift][us>>shift]++
}

// percentile is 0 if the histogram, which holds n values, is empty.
func (h *coarseHistogram) percentile(percent, n int) time.Duration {
	rank := (n*percent + 99) / 100
	for shift := range h {
		for lead, count := range &h[shift] {
			if rank -= int(count); rank <= 0 {
				return time.Duration(lead<<shift+(1<<shift)/2) * time.Microsecond
			}
		}
	}
	return 0
}

func (s series) readings() []Reading {
	all := make([]Reading, 0, len(s))
	for _, sample := range s {
		// A sample of live processes without memory read only CPU.
		if u := usage(sample); u.RSS > 0 || sample.Masters+sample.Workers == 0 {
			all = append(all, Reading{sample.At, u})
		}
	}
	stretch := (len(all) + mostReadings - 1) / mostReadings
	var kept []Reading
	for i, reading := range all {
		if i%stretch == 0 {
			kept = append(kept, reading)
		} else if last := &kept[len(kept)-1]; reading.RSS > last.RSS {
			*last = reading
		}
	}
	return kept
}

// twoMasters finds the periods in the samples. Between two samples, the signal
// that starts a master and the exit of one place their ends more exactly.
func (s series) twoMasters(events []results.Event, shift time.Duration) []Period {
	edge := func(i int, fallback time.Duration, is func(results.Event) bool) time.Duration {
		if i <= 0 || i >= len(s) {
			return fallback
		}
		for _, event := range events {
			if at := event.At + shift; is(event) && s[i-1].At <= at && at <= s[i].At {
				return at
			}
		}
		return fallback
	}
	starts := func(e results.Event) bool { return e.Kind == results.EventSignal && e.Signal == "USR2" }
	exits := func(e results.Event) bool { return e.Kind == results.EventExit && e.Role == "master" }
	var periods []Period
	for i, sample := range s {
		if sample.Masters < 2 {
			continue
		}
		if i == 0 || s[i-1].Masters < 2 {
			periods = append(periods, Period{From: edge(i, sample.At, starts)})
		}
		if i+1 == len(s) || s[i+1].Masters < 2 {
			periods[len(periods)-1].To = edge(i+1, sample.At, exits)
		}
	}
	return periods
}
