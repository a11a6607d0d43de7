package scenarios

import (
	"slices"
	"strings"
	"time"
)

// Decision makes a study a rehearsal: it states the limits by which the analysis
// says whether to move production from one arm to another.
type Decision struct {
	From string `json:"from"`
	To   string `json:"to"`
	// Today is the arm that production has, if it must first be changed to From.
	Today string `json:"today,omitempty"`
	// MayDrop names those of [SurveyClients] that the change may lock out.
	MayDrop []string `json:"may_drop,omitempty"`
	// Exempt names a twin's listeners, as its survey does, that may stay without post-quantum
	// key exchange or go unsurveyed. A port alone stands for all of its addresses.
	Exempt []string `json:"exempt,omitempty"`
	// Errors is the most requests that may fail, controls left out.
	Errors int           `json:"errors"`
	Stall  time.Duration `json:"stall_ns"`
	// PeakRate is production's new connections a second, on its Cores. If it is
	// set, HeadroomPct of those cores must stay free at that rate.
	PeakRate    int     `json:"peak_rate,omitempty"`
	Cores       int     `json:"cores,omitempty"`
	HeadroomPct float64 `json:"headroom_pct,omitempty"`
	// OwnCertificate says that the arms' keys and chain are like production's.
	// Without it there is no figure for headroom.
	OwnCertificate bool `json:"own_certificate,omitempty"`
	// NotRehearsed lists what production has and the arms lack.
	NotRehearsed []string `json:"not_rehearsed,omitempty"`
	// Warnings are about production's server. Some kinds bar a go.
	Warnings []Warning `json:"warnings,omitempty"`
}

// ExemptUpstream begins an entry of Exempt that names an upstream, which then need not be reached in the twin.
const ExemptUpstream = "upstream/"

// AllUpstreams is the name that exempts every upstream.
const AllUpstreams = "*"

// PoolSeparator joins the names of pools that share a member, and so are one upstream.
const PoolSeparator = ", "

// ExemptsUpstream reports whether Exempt names one of an upstream's pools.
func (d *Decision) ExemptsUpstream(name string) bool {
	return slices.ContainsFunc(append(strings.Split(name, PoolSeparator), name, AllUpstreams), func(pool string) bool {
		return slices.Contains(d.Exempt, ExemptUpstream+pool)
	})
}

// Exempts reports whether the listener, an address with a port, is among the exempt ones.
func (d *Decision) Exempts(listener string) bool {
	return slices.ContainsFunc(d.Exempt, func(exempt string) bool { return exempt == listener || strings.HasSuffix(listener, ":"+exempt) })
}

// Crossings gives the indexes of the steps by which a run is planned to complete
// the decision's change, and of those by which it is to come back. No way that
// leads through a restart counts. A matrix without a decision has neither.
func (m *Matrix) Crossings(run Run) (changes, rollbacks []int) { return m.crossings(m.Decision, run) }

func (m *Matrix) crossings(d *Decision, run Run) (changes, rollbacks []int) {
	if d == nil || len(run.Arms) == 0 {
		return nil, nil
	}
	// Two arms of one build have the same binary.
	type server struct{ build, config string }
	of := func(s setup) server { return server{m.buildOf(s.binary), s.config} }
	from, to := of(setup{d.From, d.From}), of(setup{d.To, d.To})
	// last is the one of the two that ran last since the server started.
	last := of(setup{run.Arms[0], run.Arms[0]})
	for i, t := range replay(run.Arms[0], run.Steps) {
		running := of(t.after.running)
		if t.step.Kind == Restart {
			last = running
		}
		if last == from && running == to {
			changes = append(changes, i)
		} else if last == to && running == from && len(changes) > 0 {
			rollbacks = append(rollbacks, i)
		}
		if running == from || running == to {
			last = running
		}
	}
	return changes, rollbacks
}

func (m *Matrix) buildOf(name string) string {
	arm, _ := m.Arm(name)
	return arm.Build
}
