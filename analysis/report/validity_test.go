package report_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/results"
)

// stopped holds back every answer from 3 s to 4 s.
func stopped(r *studytest.Run) {
	r.Each(3*sec, 4*sec, func(q *results.Request) { q.Total = 4*sec - q.Due })
}

func stolen(percent int) *results.Counters {
	return &results.Counters{Steal: time.Duration(percent) * sec, Total: 100 * sec}
}

func TestTheLongestStall(t *testing.T) {
	for name, c := range map[string]struct {
		rate int
		edit edit
		want string
	}{
		"a stopped server":       {500, stopped, "1000000"},
		"the same at a low rate": {1, stopped, "1000000"},
		"waiting for a request":  {1, func(*studytest.Run) {}, "1500"},
		"a closed port":          {500, lateFailing(results.ErrRefused), "999500"},
		"one failure":            {1, lateFailing(results.ErrReset), "1500"},
		"one slow request":       {100, taking(sec, 3*sec, 3*sec+1), "11500"},
	} {
		study := studytest.Experiments(t, fmt.Sprintf(`[{name: e, arms: [A], rates: [%d], duration: 6s}]`, c.rate))
		equal(t, name, analyse(t, studytest.Write(t, study, c.edit)).columns(t, "runs", "stall_us"), []string{c.want})
	}
}

func TestLimitsAndCountersDecideTheVerdict(t *testing.T) {
	target := func(c *results.Counters) edit { return func(r *studytest.Run) { r.Record.TargetCounters = c } }
	load := func(c *results.Counters) edit { return func(r *studytest.Run) { r.Record.LoadCounters = c } }
	allowance := func(n int64) *results.Counters {
		return &results.Counters{Allowances: map[string]int64{"pps_allowance_exceeded": n}}
	}
	// frozen is too brief to make the load unsound.
	frozen := func(r *studytest.Run) {
		r.Each(3*sec, 3*sec+90*ms, func(q *results.Request) { q.Late = 3*sec + 90*ms - q.Due; q.Total += q.Late })
	}
	for name, c := range map[string]struct {
		expect          string
		edits           []edit
		verdict, saying string
	}{
		"stall within":     {"{stall: 1s}", []edit{stopped}, "pass", ""},
		"stall beyond":     {"{stall: 900ms}", []edit{stopped}, "fail", "the longest stall was 1s where expect.stall allows 900ms"},
		"p99 within":       {"{p99: 2ms}", nil, "pass", ""},
		"p99 beyond":       {"{p99: 100ms}", []edit{stopped}, "fail", "expect.p99 allows 100ms"},
		"late load":        {"{p99: 100ms, stall: 900ms}", []edit{stopped, lateBy(3*ms, time.Hour)}, "inconclusive", "not held against the server"},
		"stall with steal": {"{stall: 900ms}", []edit{stopped, target(stolen(60))}, "inconclusive", "not held against the server"},
		"frozen generator": {"{stall: 50ms}", []edit{frozen}, "inconclusive", "itself held up for 90ms"},
		"light steal":      {"{}", []edit{target(stolen(49)), load(stolen(49))}, "pass", ""},
		"target's steal":   {"{}", []edit{target(stolen(51))}, "inconclusive", "51.0% of the CPU time of the target"},
		"load's steal":     {"{}", []edit{load(stolen(51))}, "inconclusive", "of the load host"},
		"within allowance": {"{}", []edit{target(allowance(0))}, "pass", ""},
		"over allowance":   {"{}", []edit{load(allowance(7))}, "inconclusive", "7 packets of the load host (ENA counter pps_allowance_exceeded)"},
	} {
		study := studytest.Experiments(t, `[{name: e, arms: [A], rates: [50], duration: 6s, expect: `+c.expect+`}]`)
		a := analyse(t, studytest.Write(t, study, c.edits...))
		equal(t, name, a.Verdict, c.verdict)
		contains(t, a.printed, c.saying)
	}
}

func TestCountersExplainOnlyASpikeThatTheyCoincideWith(t *testing.T) {
	counted := func(at time.Duration, overflows, retransmits int64) analysed {
		return analyse(t, studytest.Write(t, studytest.Experiments(t, steady), stopped, func(r *studytest.Run) {
			r.Record.TargetCounters = &results.Counters{Total: sec, ListenOverflows: overflows, Retransmits: retransmits}
			for i, s := range r.Samples {
				if s.At >= at {
					r.Samples[i].ListenOverflows, r.Samples[i].Retransmits = overflows, retransmits
				}
			}
		}))
	}
	a := counted(4*sec, 12, 3)
	contains(t, a.printed, "A latency spike of 1000 ms, 3.0 s into run e-A-50-1, coincides with 12 listen overflows")
	equal(t, "counters", a.columns(t, "counters", "host", "listen_overflows", "retransmits", "allowances_exceeded"), []string{"target 12 3 "})
	contains(t, counted(4*sec, 0, 3).printed, "coincides with 3 retransmits")
	for _, at := range []time.Duration{2 * sec, 8 * sec} {
		equal(t, fmt.Sprint("explained by counts at ", at), strings.Contains(counted(at, 12, 3).printed, "spike"), false)
	}
}
