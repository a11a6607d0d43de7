package scenarios

import "time"

// Interleave has all of an experiment's arms up at once in one run, and loads
// them in turn. A round is one block on each arm, in a seeded shuffled order.
type Interleave struct {
	Block time.Duration `json:"block_ns"`
	// Gap is the idle time before and after each block, in which CPU is read.
	Gap time.Duration `json:"gap_ns"`
	// Rounds are measured. Warmup more come before them and count only for errors.
	Rounds int `json:"rounds"`
	Warmup int `json:"warmup"`
}

// Saturate searches for the highest rate that an arm holds: every request is
// answered, and the 99th percentile is at most P99. A probe is one segment of
// that search.
type Saturate struct {
	P99 time.Duration `json:"p99_ns"`
	// Max bounds the rate, and Probes the number of probes.
	Max    int `json:"max"`
	Probes int `json:"probes"`
	// Probe is the length of each.
	Probe time.Duration `json:"probe_ns"`
	// PrecisionPct ends the search once a rate that was not held is this close
	// above one that was.
	PrecisionPct float64 `json:"precision_pct"`
}
