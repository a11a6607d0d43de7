package decision

import (
	"fmt"
	"slices"

	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

// upstreams cannot know what stands between production and its upstreams. So a
// ClientHello that a box would break is reported, and fails nothing.
func (j twinJudge) upstreams() check {
	c := check{Name: "upstreams", Limit: "every upstream that is reached before the change is reached after it"}
	var p problems
	i := j.t.Index(results.ActionVerify, results.ActionReplace)
	if !j.made(&p, i) {
		return p.settle(c, "")
	}
	if j.t.Steps[0].Upstreams != nil && len(j.t.Steps[i].Survey) == 0 {
		return unknown(c, "the upstreams were not asked for after the change")
	}
	var before, reachedByTLS int
	var lost, breaks, untried []string
	for _, u := range j.s.Twin.Upstreams {
		if u.BreaksBehindBox() {
			breaks = append(breaks, u.Name)
		}
		// A server that refuses the stub's certificate does so whatever the change did.
		if u.Before == nil || !u.Before.Reached {
			if u.TLS && !slices.Contains(j.limits.Exempt, scenarios.ExemptUpstream+u.Name) {
				untried = append(untried, u.Name)
			}
			continue
		}
		before++
		if u.TLS {
			reachedByTLS++
		}
		if u.After == nil || !u.After.Reached {
			lost = append(lost, u.Name)
		}
	}
	if before > 0 {
		c.Measured = fmt.Sprintf("%d of %d still reached", before-len(lost), before)
	}
	if len(lost) > 0 {
		p.breach("after the change, the server no longer reaches upstream %s", table.List(lost, 3))
	}
	switch {
	case reachedByTLS == 0 && len(untried) > 0:
		p.doubt("even before the change no request reached TLS upstream %s, as when the server checks the certificate of the stub in its place; "+
			"check it by other means, and give --exempt %s%s", table.List(untried, 3), scenarios.ExemptUpstream, untried[0])
	case len(breaks) > 0:
		return p.settle(c, "none is lost, but a box that reads the ClientHello once would cut off %s", table.List(breaks, 3))
	case reachedByTLS == 0:
		return p.settle(c, "none is lost, and no TLS upstream was to be tried")
	}
	return p.settle(c, "none is lost, and requests reached %d of %s", reachedByTLS, table.Count(reachedByTLS+len(untried), "TLS upstream"))
}
