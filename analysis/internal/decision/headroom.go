package decision

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"

	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/scenarios"
)

const extrapolated = "an extrapolation from this lab's CPU, for handshakes only"

func (j judge) headroom() check {
	d := j.limits
	c := check{Name: "headroom", Limit: fmt.Sprintf("at least %g%% of %s free at %s new connections a second",
		d.HeadroomPct, table.Count(d.Cores, "core"), table.Thousands(d.PeakRate))}
	if !d.OwnCertificate {
		return unknown(c, "the certificate's key sets much of a handshake's cost, and own_certificate is not set; "+
			"give the arms production's kind of key and chain (init --certificate does), and set it")
	}
	low, high, caveat := j.handshakeCPU()
	if caveat != "" {
		return unknown(c, "there is no figure for a full handshake of arm %s: %s", j.to.Name, caveat)
	}
	free := func(micros float64, cores int) float64 {
		return 100 - 100*float64(d.PeakRate)*micros/1e6/float64(cores)
	}
	least, most := free(high, d.Cores), free(low, d.Cores)
	c.Measured = fmt.Sprintf("%.0f%% free", math.Floor(least))
	if least < 0 {
		c.Measured = fmt.Sprintf("none free: it takes %.1f cores", float64(d.PeakRate)*high/1e6)
	}
	basis := fmt.Sprintf("a full handshake of arm %s takes %.0f to %.0f µs (95%% interval), and the figure uses the upper end; it is %s", j.to.Name, low, high, extrapolated)
	switch workers := j.to.Workers; {
	case most < d.HeadroomPct:
		return j.failed(c, false, "%s", basis)
	case least < d.HeadroomPct:
		return unknown(c, "the interval straddles the limit, so use more rounds or trials; %s", basis)
	case workers > 0 && free(high, workers) < d.HeadroomPct:
		return unknown(c, "the cores would do, but arm %s has %s, which would not; give it production's workers, or auto; %s",
			j.to.Name, table.Count(workers, "worker"), basis)
	}
	return held(c, "%s", basis)
}

// handshakeCPU spans the intervals, in microseconds, of every experiment and rate
// that measured the new arm's full post-quantum handshakes.
func (j judge) handshakeCPU() (low, high float64, caveat string) {
	runs := j.s.Where(func(r run) bool {
		return r.Arm == j.to.Name && r.Steady() && !r.Plan.Profile && !r.Resumes() && !r.KeepsAlive() && len(r.Plan.Client.Mix) == 0
	})
	low, caveat = math.Inf(1), "no run of them with a post-quantum group passed; see the reasons, or run the whole matrix"
	reliable := false
	for _, cell := range summary.GroupBy(runs, func(r run) string { return fmt.Sprint(r.Experiment, " ", r.Rate) }) {
		labels := j.s.Labels(cell[0].Experiment, j.to.Name)
		labels["rate"] = strconv.Itoa(cell[0].Rate)
		i := slices.IndexFunc(j.s.Measurements, func(m summary.Measurement) bool { return m.Name == "server_cpu_us" && maps.Equal(m.Labels, labels) })
		if i < 0 || slices.ContainsFunc(cell, anyClassical) {
			continue
		}
		m := j.s.Measurements[i]
		// A figure with a caveat can widen the span, but is not enough for a result.
		low, high = min(low, m.Value), max(high, m.Value)
		if m.Range != nil {
			low, high = min(low, max(m.Range[0], 0)), max(high, m.Range[1])
		}
		if caveat = m.Caveat; caveat == "" && m.Range != nil {
			reliable = true
		}
	}
	if reliable {
		caveat = ""
	}
	return low, high, caveat
}

func anyClassical(r run) bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(r.Groups)), func(group string) bool { return !scenarios.PostQuantum(group) })
}
