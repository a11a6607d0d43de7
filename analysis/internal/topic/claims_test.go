package topic

import (
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/analysis/internal/claims"
	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

func claimSays(t *testing.T, text string, wanted ...string) {
	t.Helper()
	for _, want := range wanted {
		if !strings.Contains(text, want) {
			t.Errorf("no %q in %s", want, text)
		}
	}
}

func TestAClaimIsNotReproducedByAPartOfItsRuns(t *testing.T) {
	// Only the link of 40 ms is late.
	s, topic := wireStudy(t, "[{name: e, arms: [B], trace: {handshakes: 5}, vary: {link.rtt: [40ms, 150ms]}}]", true, func(_ int, h *results.Handshake) {
		h.Packets.Late = 12 * time.Millisecond
	})
	s.Measurements = topic.Measurements
	for _, c := range []struct {
		where      map[string]string
		most       float64
		want, says string
	}{
		{nil, 1, summary.NotMeasured, "no conclusive trial in e.40ms"},
		{nil, 0, summary.Differs, "Left out: 1 inconclusive run."},
		{map[string]string{"rtt_ms": "150"}, 1, summary.Reproduced, ""},
	} {
		s.Study.Matrix.Claims = []scenarios.Claim{{Measurement: "wire_round_trips", Where: c.where, Max: &c.most}}
		claims.Add(s)
		got := s.Claims[0]
		if got.Judgement != c.want {
			t.Errorf("got %+v, want %s", got, c.want)
		}
		claimSays(t, got.Note, c.says)
	}
}
