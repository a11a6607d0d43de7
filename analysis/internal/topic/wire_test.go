package topic

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
	"github.com/pqlab/pqlab/results"
)

// wireStudy plays ideal traces, in which B is the hybrid and takes 1 ms longer than B2.
func wireStudy(t *testing.T, experiments string, linked bool, edit func(i int, h *results.Handshake)) (*summary.Summary, summary.Topic) {
	t.Helper()
	study := studytest.Experiments(t, experiments)
	dir := studytest.Write(t, study, func(r *studytest.Run) {
		r.Record.Measurements = []results.Measurement{{Name: results.MeasuredLink, Labels: map[string]string{"how": "no device"}}}
		rtt := r.Plan.Link.RTT
		for i := range r.Plan.Trace.Handshakes {
			h := results.Handshake{Group: "X25519", ServerHelloBytes: 122, ServerFlightBytes: 700, Flights: 1}
			extra := 0
			if r.Plan.Arms[0] == "B" {
				h.Group, h.ServerHelloBytes, extra = "X25519MLKEM768", 1210, 1
			}
			if linked {
				r.Record.Measurements[0].Value = 1
				h.Connect, h.Handshake, h.Total = rtt, rtt+time.Duration(1+extra)*time.Millisecond, 3*rtt
				h.Packets = &results.Packets{RoundTrips: 1, HelloSegments: 1, Client: results.Sent{Segments: 2}, Server: results.Sent{Segments: 1 + extra}}
			}
			edit(i, &h)
			r.Record.Handshakes = append(r.Record.Handshakes, h)
		}
	})
	s, err := summary.Derive(t.Context(), dir, study)
	if err != nil {
		t.Fatal(err)
	}
	return s, wire(s)
}

func wireLose(h *results.Handshake) {
	h.Packets.Server.Drops, h.Packets.RoundTrips = []results.Drop{{Kind: "data", Number: 1, Handshake: true}}, 3
}

func TestWireVerdicts(t *testing.T) {
	const slow, short, lossy = "link: {rtt: 40ms}", "link: {rtt: 0}", "link: {rtt: 40ms, loss: 1%}"
	type handshake = *results.Handshake
	for name, c := range map[string]struct {
		keys     string
		unlinked bool
		// edit changes the first of ten handshakes, or all.
		edit   func(handshake)
		all    bool
		want   verdict.Verdict
		reason string
	}{
		"an error":              {keys: lossy, edit: func(h handshake) { h.Error = "timeout" }, want: verdict.Fail, reason: "1 of 10 handshakes failed (timeout)"},
		"a time-out by loss":    {keys: lossy, edit: func(h handshake) { wireLose(h); h.Error = "timeout" }, want: verdict.Pass},
		"an alert beside loss":  {keys: lossy, edit: func(h handshake) { wireLose(h); h.Error = "alert" }, want: verdict.Fail, reason: "failed (alert)"},
		"nothing without loss":  {keys: lossy, edit: wireLose, all: true, want: verdict.Inconclusive, reason: "round trips were not counted"},
		"an extra trip":         {keys: slow, edit: func(h handshake) { h.Packets.RoundTrips = 2 }, want: verdict.Fail, reason: "1 of 10 handshakes took 2"},
		"trips on a short link": {keys: short, edit: func(h handshake) { h.Packets.RoundTrips = 2 }, all: true, want: verdict.Inconclusive, reason: "link.rtt of 10ms"},
		"one on a short link":   {keys: short, edit: func(h handshake) { h.Packets.RoundTrips = 2 }, want: verdict.Inconclusive, reason: "1 of 10 handshakes seemed"},
		"one on a late link": {
			keys: slow + ", limits: {late_p99: 1s}", edit: func(h handshake) { h.Packets.RoundTrips, h.Packets.Late = 2, 30*time.Millisecond },
			want: verdict.Inconclusive, reason: "1 of 10 handshakes seemed",
		},
		"a wrong group":        {keys: slow, edit: func(h handshake) { h.Group = "P-256" }, want: verdict.Fail, reason: "negotiated P-256"},
		"no resumption":        {keys: "client: {resume: true}", want: verdict.Fail, reason: "did not resume"},
		"no split":             {keys: "client: {split: 400}", want: verdict.Inconclusive, reason: "went in one segment"},
		"a late line":          {keys: slow, edit: func(h handshake) { h.Packets.Late = 9 * time.Millisecond }, all: true, want: verdict.Inconclusive, reason: "ran late"},
		"a late reader":        {keys: slow, edit: func(h handshake) { h.Connect *= 2 }, all: true, want: verdict.Inconclusive, reason: "ran late"},
		"delay without a link": {keys: slow, unlinked: true, want: verdict.Inconclusive, reason: "passwordless sudo, or user namespaces and access to /dev/net/tun on the target (no device)"},
		"loopback":             {keys: short, unlinked: true, want: verdict.Pass},
		"a retry on loopback":  {keys: short, unlinked: true, edit: func(h handshake) { h.Flights = 2 }, want: verdict.Fail, reason: "took 2"},
		"a window on loopback": {keys: short, unlinked: true, edit: func(h handshake) { h.ServerFlightBytes = 16000 }, want: verdict.Inconclusive, reason: "initial window"},
	} {
		t.Run(name, func(t *testing.T) {
			s, topic := wireStudy(t, "[{name: e, arms: [B], trace: {handshakes: 10}, expect: {group: first, round_trips: 1}, "+c.keys+"}]", !c.unlinked,
				func(i int, h handshake) {
					if c.edit != nil && (c.all || i == 0) {
						c.edit(h)
					}
				})
			if run := s.Runs[0]; run.Verdict != c.want || !strings.Contains(strings.Join(run.Reasons, "\n"), c.reason) {
				t.Errorf("got %s: %v", run.Verdict, run.Reasons)
			}
			if (len(s.Wire) == 0) != (c.want == verdict.Inconclusive) {
				t.Errorf("a run that is %s has the rows %+v", c.want, s.Wire)
			}
			for _, m := range topic.Measurements {
				if c.unlinked && m.Unit != "bytes" && m.Caveat == "" {
					t.Errorf("without a link, %s was measured", m.Name)
				}
			}
		})
	}
}

func TestWireSetsLikeAgainstLike(t *testing.T) {
	s, topic := wireStudy(t, `
  - {name: rtt, arms: [B2, B], trace: {handshakes: 20}, vary: {link.rtt: [0, 150ms]}}
  - {name: alone, arms: [B], trace: {handshakes: 20}, link: {mtu: 9000}}
  - {name: lossy, arms: [B2, B], trace: {handshakes: 100}, link: {rtt: 40ms, loss: 10%}}`, true,
		func(i int, h *results.Handshake) {
			if i >= 70 {
				wireLose(h)
			}
		})
	find := func(name, experiment string) *summary.Measurement {
		i := slices.IndexFunc(topic.Measurements, func(m summary.Measurement) bool {
			return m.Name == name && m.Labels["experiment"] == experiment && m.Labels["arm"] == "B"
		})
		if i < 0 {
			return nil
		}
		return &topic.Measurements[i]
	}
	for _, want := range []struct {
		name, experiment string
		value            float64
	}{
		{"wire_added_server_hello_bytes", "rtt.150ms", 1088},
		{"wire_added_handshake_p50_ms", "rtt.150ms", 1},
		{"wire_added_round_trips", "rtt.150ms", 0},
		{"wire_round_trips", "lossy", 1},
		{"wire_met_loss_pct", "lossy", 30},
		{"wire_met_loss_over_formula_pct", "lossy", -4.39},
	} {
		if m := find(want.name, want.experiment); m == nil || m.Value != want.value || m.Caveat != "" {
			t.Errorf("want %v, got %+v", want, m)
		}
	}
	if m := find("wire_added_server_hello_bytes", "alone"); m != nil || len(s.Wire) != 7 {
		t.Errorf("of %d rows, one without a peer has %+v", len(s.Wire), m)
	}
	claimSays(t, topic.Findings[0], "ServerHello of 1,210 bytes, against 122", "Both answered a ClientHello")
	if len(topic.Plots) == 0 || len(topic.Plots[0].Series) != 2 {
		t.Fatalf("got the plots %+v", topic.Plots)
	}
	if line := topic.Plots[0].Series[1]; line.Name != "X25519MLKEM768" || len(line.Points) != 2 || line.Points[1].X != 150 || line.Points[1].Y != 152 {
		t.Errorf("got the line %+v", line)
	}
}

func TestWireTakesNoSeemingWaitForAnExpectedOne(t *testing.T) {
	s, _ := wireStudy(t, "[{name: e, arms: [B], trace: {handshakes: 5}, expect: {round_trips: 2}, vary: {link.rtt: [0, 40ms]}}]", true,
		func(_ int, h *results.Handshake) { h.Packets.RoundTrips = 2 })
	if short, slow := s.Runs[0], s.Runs[1]; short.Verdict != verdict.Inconclusive || slow.Verdict != verdict.Pass {
		t.Errorf("got %s at 0 ms and %s at 40 ms", short.Verdict, slow.Verdict)
	}
}

func TestWireDoubtsUnlikeHandshakes(t *testing.T) {
	for _, c := range []struct {
		edit         func(*results.Handshake)
		sizes, times string
	}{
		{func(h *results.Handshake) { h.Group = "P-256" }, "differ in group", "differ in group"},
		{func(h *results.Handshake) { h.Error, h.Handshake = "alert", 0 }, "", "failed"},
	} {
		_, topic := wireStudy(t, "[{name: e, arms: [B], trace: {handshakes: 20}, link: {rtt: 40ms}}]", true, func(i int, h *results.Handshake) {
			if i < 8 {
				c.edit(h)
			}
		})
		costWant(t, topic, "wire_server_hello_bytes", nil, 1210, c.sizes)
		costWant(t, topic, "wire_handshake_p50_ms", nil, 42, c.times)
	}
}
