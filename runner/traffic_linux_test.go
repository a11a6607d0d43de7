package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// A pass includes that the access log agrees with every client on worker, group and resumption.
func TestSessionsOutliveStepsOnlyWithATicketKey(t *testing.T) {
	env := newTestEnv(t, `
  - name: traffic
    arms: [A]
    rates: 60
    client:
      mix:
        - {name: new, resume: true}
        - {name: old, resume: true, protocol: TLSv1.2, groups: [P-256], group: P-256}
        - {name: keeping, keepalive: 10000, driver: lean}
    steps: [{wait: 1s}, reload, {wait: 1s}, {swap: {overlap: 500ms, hold: 500ms}}, {wait: 2s}]
    expect: {group: X25519}
    vary:
      key:
        none: {tickets: true, protocols: [TLSv1.2, TLSv1.3], expect.sessions: lost}
        file: {tickets: true, protocols: [TLSv1.2, TLSv1.3], ticket_key: true, expect.sessions: kept}
`)
	env.study().expect(0)
	var summary struct {
		Runs []struct {
			Clients []struct {
				Name      string
				Protocols map[string]int
			}
			Sessions []struct{ Outcome string }
			Kept     []struct{ Dismissed, Retried int }
		}
	}
	data, err := os.ReadFile(filepath.Join(env.dir, "out", "summary.json"))
	must(t, err)
	must(t, json.Unmarshal(data, &summary))
	for i, want := range []string{"[{lost} {lost} {lost} {lost}]", "[{kept} {kept} {kept} {kept}]"} {
		run := summary.Runs[i]
		if got := fmt.Sprint(run.Sessions); got != want {
			t.Errorf("sessions are %s, want %s", got, want)
		}
		if got := fmt.Sprint(run.Clients); got != "[{new map[TLSv1.3:100]} {old map[TLSv1.2:100]} {keeping map[TLSv1.3:100]}]" {
			t.Errorf("clients are %s", got)
		}
		closed := func(step int) int { return run.Kept[step].Dismissed + run.Kept[step].Retried }
		if len(run.Kept) != 3 || closed(0) > 0 || closed(1)+closed(2) == 0 {
			t.Errorf("kept connections by step: %+v", run.Kept)
		}
	}
}
