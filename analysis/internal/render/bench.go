package render

import (
	"bytes"
	"fmt"
	"math"
	"strings"

	"golang.org/x/perf/benchfmt"

	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
)

// benchFile is bench.txt, in Go benchmark format, for benchstat. It has a line for
// each trial under load that passed, or for each round of an interleaved one.
// Requests are not independent, so none has a line.
func benchFile(s *summary.Summary) []byte {
	target := s.Study.Lab.Target
	config := []benchfmt.Config{
		{Key: "goarch", Value: []byte(table.Plain(target.Arch)), File: true},
		{Key: "cpu", Value: []byte(table.Plain(target.CPUModel)), File: true},
	}
	var out bytes.Buffer
	w := benchfmt.NewWriter(&out)
	for _, r := range s.Where(func(r summary.Run) bool { return r.Verdict == verdict.Pass && r.Loaded() }) {
		name := fmt.Sprintf("Run/experiment=%s/arm=%s/rate=%d", benchWord(r.Experiment), benchWord(r.Arm), r.Rate)
		for _, values := range benchLines(r) {
			if len(values) > 0 {
				// A buffer takes every write.
				_ = w.Write(&benchfmt.Result{Config: config, Name: benchfmt.Name(name), Iters: 1, Values: values})
			}
		}
	}
	return out.Bytes()
}

func benchLines(r summary.Run) [][]benchfmt.Value {
	switch {
	case r.Search != nil:
		// A lower bound is no sample of the ceiling.
		if r.Search.Sustained == nil || r.Search.AtLeast {
			return nil
		}
		return [][]benchfmt.Value{{{Value: float64(*r.Search.Sustained), Unit: "held-req/s"}}}
	case r.Rounds != nil:
		var rounds [][]benchfmt.Value
		for _, b := range r.Rounds.Blocks {
			rounds = append(rounds, benchTimes(&b.CPU, &b.P50, nil))
		}
		return rounds
	}
	return [][]benchfmt.Value{benchTimes(r.ServerCPU, r.P50, r.P99)}
}

// benchTimes turns the microseconds that were measured into whole nanoseconds.
func benchTimes(cpu, p50, p99 *float64) []benchfmt.Value {
	units := []string{"server-cpu-ns/op", "p50-ns/op", "p99-ns/op"}
	var values []benchfmt.Value
	for i, micros := range []*float64{cpu, p50, p99} {
		if micros != nil {
			values = append(values, benchfmt.Value{Value: math.Round(*micros * 1000), Unit: units[i]})
		}
	}
	return values
}

// benchWord keeps a name within one field of a line.
func benchWord(name string) string { return strings.Join(strings.Fields(table.Plain(name)), "_") }
