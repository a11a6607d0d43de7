package topic

import (
	"strings"
	"testing"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

func stepReading(step, name string, value float64, label, text string) results.Measurement {
	return results.Measurement{Name: name, Value: value, Labels: map[string]string{"step": step, label: text}}
}

func TestHeldMemoryComparesArmsThatDifferOnlyInGroups(t *testing.T) {
	for build, pairs := range map[string]int{"new": 2, "old": 0} {
		study := studytest.Experiments(t, `[{name: x, arms: [A, B, B2], rates: 0, trials: 3, steps: [{occupy: {connections: 1000, stage: handshake}}, {wait: 2s}]}]`)
		study.Matrix.Arms[0].Build = build
		topic := connections(deriveEdited(t, study, func(r *studytest.Run) {
			group, each := "X25519MLKEM768", 55000.0
			if r.Plan.Arms[0] == "A" {
				group, each = "X25519", 50000+100*float64(r.Plan.Trial-2)
			}
			r.Record.Measurements = []results.Measurement{stepReading("1", results.HeldMemory, 1000*each, "group", group)}
		}))
		wantFigure(t, measuredAs(topic, "held_connection_bytes", "arm=A", "stage=handshake"), 50000, 49751.586, 50248.414)
		if got := measuredAs(topic, "held_pq_extra_bytes"); len(got) != pairs {
			t.Fatalf("build %s: %v", build, got)
		}
		if pairs > 0 {
			wantFigure(t, measuredAs(topic, "held_pq_extra_bytes", "to=B"), 5000, 4751.586, 5248.414)
		}
	}
}

func TestLingeringCountsOnlyWhatWasTriedMeanwhile(t *testing.T) {
	for _, end := range []string{"exited", results.EndOutlasted} {
		study := studytest.Builtin(t, "traffic", scenarios.Options{Only: []string{"held-open"}})
		topic := connections(deriveEdited(t, study, func(r *studytest.Run) {
			for i := range r.Record.Steps {
				r.Record.Steps[i].Startable = true
			}
			r.Record.Measurements = []results.Measurement{
				stepReading("1", results.HeldEnded, 1, "end", results.EndReleased),
				stepReading("1", results.HeldLastEnd, 5.5, "end", results.EndReleased),
				stepReading("2", results.Lingered, 3.5, "end", end),
			}
		}))
		delay := measuredAs(topic, "old_master_delay_s", "stage=body", "shutdown_timeout=none")
		wantFigure(t, delay, 3.5, 3.45, 3.5)
		if (delay[0].Caveat != "") != (end == results.EndOutlasted) {
			t.Errorf("%s: the doubt is %q", end, delay[0].Caveat)
		}
		for _, want := range []string{"cut none", "refused 2 of 2", "after they had gone worked"} {
			if !strings.Contains(topic.Findings[0], want) {
				t.Errorf("no %q in %s", want, topic.Findings[0])
			}
		}
	}
}
