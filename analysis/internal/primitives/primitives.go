// Package primitives reads the record of a run of primitives.
//
// A figure is a quantity in each pass but the first. Figures are combined pass
// by pass, since only operations of one pass ran at the same speed of the machine.
package primitives

import (
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/pqlab/pqlab/analysis/internal/stats"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

// Figure is nil if it was not measured, and so is all that is made from it.
type Figure []float64

// Median is the figure's value.
func (f Figure) Median() float64 { return stats.Round(stats.Median(f)) }

// Range has the lowest and the highest pass.
func (f Figure) Range() *[2]float64 {
	return &[2]float64{stats.Round(slices.Min(f)), stats.Round(slices.Max(f))}
}

// SpreadPct is how far the highest pass of a positive figure is above the lowest.
func (f Figure) SpreadPct() float64 { return stats.Round(100 * (slices.Max(f)/slices.Min(f) - 1)) }

// Plus is f + g.
func (f Figure) Plus(g Figure) Figure { return f.with(g, func(a, b float64) float64 { return a + b }) }

// Minus is f - g.
func (f Figure) Minus(g Figure) Figure { return f.with(g, func(a, b float64) float64 { return a - b }) }

// Over is f / g.
func (f Figure) Over(g Figure) Figure { return f.with(g, func(a, b float64) float64 { return a / b }) }

func (f Figure) with(g Figure, op func(a, b float64) float64) (h Figure) {
	if len(f) != len(g) {
		return nil
	}
	for i := range f {
		h = append(h, op(f[i], g[i]))
	}
	return h
}

// Operation has either a Time, in µs, or the reason why it is Unsupported.
type Operation struct {
	Algorithm, Name, Note string
	Time                  Figure
	Unsupported           string
}

// Operations are those of one run.
type Operations []Operation

// Read lists a run's operations in the plan's order. A record that lacks an
// operation or a pass is an error.
func Read(plan scenarios.Primitives, recorded []results.Measurement) (Operations, error) {
	var all Operations
	// An earlier release did not time it.
	responds := slices.ContainsFunc(recorded, func(m results.Measurement) bool { return m.Labels["operation"] == results.OpRespond })
	for _, algorithm := range plan.Algorithms {
		has := func(name string) bool { return slices.ContainsFunc(recorded, is(algorithm, name)) }
		names := []string{results.OpKeygen, results.OpEncapsulate, results.OpDecapsulate}
		if responds {
			names = append(names, results.OpRespond)
		}
		switch {
		case has(results.OpSign) || has(results.OpVerify):
			names = []string{results.OpSign, results.OpVerify}
		case !slices.ContainsFunc(names, has):
			return nil, fmt.Errorf("nothing is recorded of %s", algorithm)
		case algorithm == x25519 && plan.Library == scenarios.LibraryOpenSSL:
			names = append(names, results.OpDerive)
		}
		for _, name := range names {
			op, err := read(algorithm, name, plan.Passes, recorded)
			if err != nil {
				return nil, err
			}
			all = append(all, op)
		}
	}
	return all, nil
}

func is(algorithm, operation string) func(results.Measurement) bool {
	return func(m results.Measurement) bool {
		return m.Labels["algorithm"] == algorithm && m.Labels["operation"] == operation
	}
}

func read(algorithm, name string, passes int, recorded []results.Measurement) (Operation, error) {
	op, mine := Operation{Algorithm: algorithm, Name: name}, is(algorithm, name)
	times := map[string]float64{}
	for _, m := range recorded {
		if mine(m) && m.Name == results.PrimitiveUnsupported {
			op.Unsupported = m.Labels["reason"]
		} else if mine(m) && m.Name == results.PrimitiveTime {
			times[m.Labels["pass"]], op.Note = m.Value, m.Labels["note"]
		}
	}
	if op.Unsupported != "" && len(times) == 0 {
		return op, nil
	}
	for pass := 1; pass <= passes; pass++ {
		value := times[strconv.Itoa(pass)]
		if !(value > 0) || math.IsInf(value, 0) {
			return op, fmt.Errorf("pass %d of %s %s is missing", pass, algorithm, name)
		}
		if pass > 1 {
			op.Time = append(op.Time, value)
		}
	}
	return op, nil
}

const x25519 = "X25519"

// Names of work that takes more than one operation.
const (
	// Server is a TLS server's part of a key exchange. Exchange is both sides'
	// parts as benchmarks count them, without decoding.
	Server   = "server"
	Exchange = "exchange"
)

// Decodes reports whether Server includes the decoding of the client's key share.
func (all Operations) Decodes() bool {
	return slices.ContainsFunc(all, func(op Operation) bool { return op.Name == results.OpRespond && op.Time != nil })
}

// Time is that of an operation, of Server or of Exchange.
func (all Operations) Time(algorithm, name string) Figure {
	of := func(name string) Figure { return all.Time(algorithm, name) }
	// OpenSSL's X25519 encapsulates in a way that TLS does not.
	switch derives := name != results.OpDerive && of(results.OpDerive) != nil; {
	case name == Server && all.Decodes():
		return of(results.OpRespond)
	case name == Server && derives:
		return of(results.OpKeygen).Plus(of(results.OpDerive))
	case name == Server:
		return of(results.OpEncapsulate)
	case name == Exchange && derives:
		side := of(results.OpKeygen).Plus(of(results.OpDerive))
		return side.Plus(side)
	case name == Exchange:
		return of(results.OpKeygen).Plus(of(results.OpEncapsulate)).Plus(of(results.OpDecapsulate))
	}
	for _, op := range all {
		if op.Algorithm == algorithm && op.Name == name {
			return op.Time
		}
	}
	return nil
}

// Join adds the passes of another trial of the same plan.
func (all Operations) Join(trial Operations) Operations {
	if all == nil {
		return trial
	}
	joined := slices.Clone(all)
	for i, op := range joined {
		joined[i].Time = slices.Concat(op.Time, trial.Time(op.Algorithm, op.Name))
	}
	return joined
}
