package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
)

func TestAloneTheWireOfRealHandshakes(t *testing.T) {
	env := newExclusiveEnv(t, `
  - name: hello
    arms: [B]
    trace: {handshakes: 5}
    link: {rtt: 40ms}
    client: {timeout: 1m}
    vary:
      tickets: [true]
      hello:
        classical: {client.groups: [X25519], expect.round_trips: 1}
        hybrid: {expect.round_trips: 1}
        classical-resumed: {client.groups: [X25519], client.resume: true}
        resumed: {client.resume: true}
        retry: {client.shares: none, expect.round_trips: 2}
        chain: {certificate: ml-dsa-65, issuers: [ml-dsa-65, ml-dsa-65]}
  - {name: wrong, arms: [B], trace: {handshakes: 3}, client: {shares: none, resume: true}, expect: {round_trips: 1, group: P-256}}
`)
	if os.Geteuid() != 0 {
		labtest.Skip(t, "needs root, to be sure of a link")
	}
	env.study().expect(1, "round trips were expected to be 1, but 3 of 3 handshakes took 2",
		"negotiated X25519MLKEM768, where P-256 was expected", "3 of 3 handshakes did not resume", ": 5 requests, 0 errors")
	for _, run := range env.summary().Runs {
		if run.Experiment != "wrong" && run.Verdict == "fail" {
			t.Errorf("%s failed: %v", run.ID, run.Reasons)
		}
	}
	type row struct {
		Experiment  string
		ServerHello int `json:"server_hello_bytes"`
		Segments    int `json:"client_hello_segments"`
		RoundTrips  int `json:"round_trips"`
		Resumed     bool
	}
	var got struct{ Wire []row }
	data, err := os.ReadFile(filepath.Join(env.dir, "out", "summary.json"))
	if err == nil {
		err = json.Unmarshal(data, &got)
	}
	want := []row{
		{"hello.classical", 122, 1, 1, false},
		{"hello.hybrid", 122 + 1088, 2, 1, false},
		{"hello.classical-resumed", 128, 1, 1, true},
		{"hello.resumed", 128 + 1088, 2, 1, true},
		{"hello.retry", 122 + 1088, 1, 2, false},
		{"hello.chain", 122 + 1088, 2, 2, false},
	}
	if err != nil || len(got.Wire) < len(want) {
		t.Fatalf("%v: %+v", err, got)
	}
	for i, row := range want {
		if got.Wire[i] != row {
			t.Errorf("got %+v, want %+v", got.Wire[i], row)
		}
	}
}
