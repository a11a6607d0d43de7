package stats

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// longest is where a Histogram clamps its values.
const longest = time.Hour

// Histogram gives percentiles of durations within 0.1%, in constant memory.
// The zero value is empty.
type Histogram struct {
	counts *hdrhistogram.Histogram
}

// Add records d, to the microsecond.
func (h *Histogram) Add(d time.Duration) {
	if h.counts == nil {
		h.counts = hdrhistogram.New(1, longest.Microseconds(), 3)
	}
	_ = h.counts.RecordValue(min(max(d, 0), longest).Microseconds()) // fails only out of range
}

// Micros is the given percentile in microseconds, or nil if h is empty.
func (h *Histogram) Micros(percentile float64) *float64 {
	if h.counts == nil {
		return nil
	}
	return new(float64(h.counts.ValueAtPercentile(percentile)))
}
