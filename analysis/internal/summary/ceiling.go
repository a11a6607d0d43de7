package summary

import (
	"fmt"
	"math"
	"reflect"

	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
)

// wellAbove is the ratio of measured to extrapolated ceiling that needs explaining.
const wellAbove = 1.1

// Ceiling is what one search measured, beside what CPU at a lower rate implies.
type Ceiling struct {
	ID         string          `json:"id"`
	Experiment string          `json:"experiment"`
	Arm        string          `json:"arm"`
	Verdict    verdict.Verdict `json:"verdict"`
	P99Limit   float64         `json:"p99_limit_us"`
	verdict.Search
	// CPU is the server's for a request at the rate held.
	CPU *float64 `json:"server_cpu_us"`
	// Sustainable is the rate that CPU allows. It is nil unless that is below
	// the rate held, whose probe then ended before its queue showed.
	Sustainable  *float64 `json:"sustainable_per_s"`
	Extrapolated *float64 `json:"extrapolated_ceiling_per_s"`
	// ExtrapolatedFrom is the experiment whose CPU gave Extrapolated.
	ExtrapolatedFrom string `json:"extrapolated_from"`

	// sound is set if the run passed, or only ended before the server gave out.
	sound bool
}

func (s *Summary) addCeilings() {
	for _, r := range s.Where(func(r Run) bool { return r.Search != nil }) {
		c := Ceiling{
			ID: r.ID, Experiment: r.Experiment, Arm: r.Arm, Verdict: r.Verdict,
			P99Limit: float64(r.Plan.Saturate.P99.Microseconds()), Search: *r.Search, CPU: r.ServerCPU,
		}
		c.sound = r.Verdict == verdict.Pass || !r.Conclusive() && c.Bound.CutShort() && len(r.Reasons) == 1
		if c.Held != nil && c.CPU != nil {
			if most := extrapolate(r.ServerCPUs, *c.CPU); *most < float64(*c.Held) {
				c.Sustainable = most
			}
		}
		lowest := math.MaxInt
		for _, p := range r.Probes {
			if p.Held && p.Rate < lowest && p.ServerCPU != nil {
				lowest, c.Extrapolated, c.ExtrapolatedFrom = p.Rate, extrapolate(r.ServerCPUs, *p.ServerCPU), r.Experiment
			}
		}
		if l := s.bestLadder(r); l != nil {
			c.Extrapolated, c.ExtrapolatedFrom = l.Ceiling, l.Experiment
		}
		s.Ceilings = append(s.Ceilings, c)
	}
}

// extrapolate is the rate at which requests of the given cost would fill cpus.
func extrapolate(cpus int, micros float64) *float64 {
	return new(math.Round(float64(cpus) * 1e6 / micros))
}

// bestLadder finds the CPU of r's arm for the same work, interleaved if possible.
func (s *Summary) bestLadder(r Run) *Ladder {
	var best *Ladder
	for _, l := range s.Ladders {
		if l.Arm == r.Arm && l.Ceiling != nil && s.sameWork(l.Experiment, r.Experiment) && (best == nil || l.Interleaved && !best.Interleaved) {
			best = &l
		}
	}
	return best
}

// sameWork reports whether two experiments' clients ask the same of a server.
func (s *Summary) sameWork(a, b string) bool {
	work := func(name string) []any {
		for _, e := range s.Study.Matrix.Experiments {
			if c := e.Client; e.Name == name {
				return []any{c.Groups, c.Shares, c.Resume, max(c.Keepalive, 1), e.Steps}
			}
		}
		return nil
	}
	return reflect.DeepEqual(work(a), work(b))
}

func (s *Summary) ceilings() []string {
	var lines []string
	for _, c := range s.Ceilings {
		if c.Held == nil || !c.sound {
			continue
		}
		rate := table.Thousands(*c.Held) + "/s"
		if c.AtLeast {
			rate = "at least " + rate
		}
		line := fmt.Sprintf("Measured ceiling of %s (%s): %s with no errors and p99 within %g ms; %s",
			c.Arm, c.Experiment, rate, c.P99Limit/1000, c.ending())
		if c.Sustainable != nil {
			line += fmt.Sprintf(". %s/s is not sustainable: at %.0f µs a request, the server's CPUs sustain only %s/s; lengthen saturate.probe",
				table.Thousands(*c.Held), *c.CPU, table.Thousands(int(*c.Sustainable)))
		}
		if c.Extrapolated != nil {
			line += fmt.Sprintf(". Extrapolated from CPU: %s/s", table.Thousands(int(*c.Extrapolated)))
			if c.CPU != nil && c.Sustainable == nil && float64(*c.Held) > wellAbove**c.Extrapolated {
				line += fmt.Sprintf(", which is too low because a request costs less under this load (%.0f µs)", *c.CPU)
			}
		}
		lines = append(lines, line+".")
	}
	return lines
}

func (c Ceiling) ending() string {
	switch c.Bound {
	case verdict.ByMax:
		return "the search stopped at saturate.max"
	case verdict.ByProbes:
		return "the search ran out of probes"
	case verdict.ByClient:
		return fmt.Sprintf("at %s/s the load generator gave out, not the server", table.Thousands(*c.NotHeld))
	case verdict.ByHost:
		return fmt.Sprintf("at %s/s other work took the target's CPUs, and the server was only %.0f%% busy", table.Thousands(*c.NotHeld), *c.Beyond.ServerBusy)
	case verdict.ByServer:
		return fmt.Sprintf("at %s/s the server was saturated (%.0f%% busy)", table.Thousands(*c.NotHeld), *c.Beyond.ServerBusy)
	default:
		return fmt.Sprintf("%s/s was not held although the server was only %.0f%% busy and the client %.0f%%, "+
			"so noise, the p99 limit or something other than CPU ended the search", table.Thousands(*c.NotHeld), *c.Beyond.ServerBusy, *c.Beyond.ClientBusy)
	}
}
