package main

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/pqlab/pqlab/results"
)

func TestHeldConnectionsAreRecordedAndStayOutOfTheLoad(t *testing.T) {
	env := newTestEnv(t, `
  - name: held
    arms: [Bc]
    rates: 20
    client: {timeout: 20s}
    steps:
      - occupy: {connections: 200, stage: handshake, hold: 1m}
      - occupy: {connections: 3, stage: idle, hold: 1m}
      - occupy: {connections: 2, stage: request, hold: 1ms}
      - wait: 1s
      - swap: {to: B, overlap: 200ms, hold: 200ms, linger: true}
      - wait: 4s
`)
	env.study().expect(0, "Old processes kept alive", "Server memory for a held connection")
	r := env.recorded()
	value := func(step, name, label, text string) float64 {
		i := slices.IndexFunc(r.Measurements, func(m results.Measurement) bool {
			return m.Name == name && m.Labels["step"] == step && m.Labels[label] == text
		})
		if i < 0 {
			t.Fatalf("step %s has no %s with %s %s in %+v", step, name, label, text, r.Measurements)
		}
		return r.Measurements[i].Value
	}
	ended := func(step, how string) float64 { return value(step, results.HeldEnded, "end", how) }
	if ended("1", results.EndOutlasted) != 200 || ended("2", results.EndClosed) != 3 || ended("3", results.EndReleased) != 2 {
		t.Errorf("the connections ended as %+v", r.Measurements)
	}
	// OpenSSL's buffers for one record alone come to this much.
	if each := value("1", results.HeldMemory, "group", "X25519") / 200; each < 4096 {
		t.Errorf("a handshake holds %v bytes", each)
	}
	if value("4", results.Lingered, "end", results.EndOutlasted) <= 0 {
		t.Error("the old master did not linger")
	}
	events, err := results.ReadEvents(results.RunDir(filepath.Join(env.dir, "out"), r.ID))
	if n := len(slices.DeleteFunc(events, func(e results.Event) bool { return e.Kind != results.EventDisconnect })); err != nil || n != 205 {
		t.Errorf("%d connections have an end on record (%v)", n, err)
	}
}
