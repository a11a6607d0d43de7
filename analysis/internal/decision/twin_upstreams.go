package decision

import (
	"fmt"

	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/results"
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
	var withTLS, sentHello, before, both int
	var lost, breaks []string
	for _, u := range j.s.Twin.Upstreams {
		if u.TLS {
			withTLS++
		}
		if u.BreaksBehindBox() {
			breaks = append(breaks, u.Name)
		}
		if u.Before == nil {
			continue
		}
		if u.Before.Bytes > 0 {
			sentHello++
		}
		switch {
		case u.Before.Reached && u.After != nil && u.After.Reached:
			before, both = before+1, both+1
		case u.Before.Reached:
			before, lost = before+1, append(lost, u.Name)
		case u.After == nil:
			p.doubt("upstream %s was contacted before the change, and not after it", u.Name)
		}
	}
	if before > 0 {
		c.Measured = fmt.Sprintf("%d of %d still reached", both, before)
	}
	if len(lost) > 0 {
		p.breach("after the change, the server no longer reaches upstream %s", table.List(lost, 3))
	}
	switch {
	case withTLS == 0:
		return p.settle(c, "the config has no TLS upstream")
	case sentHello == 0:
		p.doubt("the config has %s, and no request led to one, so it is not known what they are sent", table.Count(withTLS, "TLS upstream"))
	case len(breaks) > 0:
		return p.settle(c, "none is lost, but a box that reads the ClientHello once would cut off %s", table.List(breaks, 3))
	}
	return p.settle(c, "none is lost, and a ClientHello to %d of %s was seen", sentHello, table.Count(withTLS, "TLS upstream"))
}
