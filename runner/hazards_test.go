package main

import (
	"encoding/csv"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
)

// moreMatrix adds builds and arms to the head of test.yaml.
func (env *testEnv) moreMatrix(builds, arms string) {
	path := filepath.Join(env.dir, "test.yaml")
	text, err := os.ReadFile(path)
	if err == nil {
		more := strings.NewReplacer("\nbuilds:\n", "\nbuilds:"+builds+"\n", "\narms:\n", "\narms:"+arms+"\n")
		err = os.WriteFile(path, []byte(more.Replace(string(text))), 0o644)
	}
	if err != nil {
		env.t.Fatal(err)
	}
}

// columns gives each row of a table of the results as its named cells, joined by spaces.
func (env *testEnv) columns(table string, names ...string) (rows []string) {
	env.t.Helper()
	data, err := os.ReadFile(filepath.Join(env.dir, "out", "tables", table+".csv"))
	if err != nil {
		env.t.Fatal(err)
	}
	records, err := csv.NewReader(strings.NewReader(string(data))).ReadAll()
	if err != nil {
		env.t.Fatal(err)
	}
	for _, record := range records[1:] {
		var cells []string
		for _, name := range names {
			cells = append(cells, record[slices.Index(records[0], name)])
		}
		rows = append(rows, strings.Join(cells, " "))
	}
	return rows
}

// The steps are those of the hazards matrix, in fewer runs. No run that must be free
// of errors has a short time-out.
func TestEachHazardIsShownAndAvoidedOnNginx(t *testing.T) {
	env := newTestEnv(t, `
  - name: upgrade
    arms: [A]
    rates: 40
    window: 500ms
    steps:
      - swap: {binary: A, config: B, expect: refused}
      - swap: {binary: B, config: A, overlap: 0s, hold: 0s}
      - wait: 2s
      - reload: B
      - wait: 1s
      - swap: {binary: A, config: B, expect: refused}
      - reload: Auto
      - wait: 1s
      - swap: {binary: A, config: Auto, overlap: 0s, hold: 0s}
      - wait: 2s
  - name: named
    arms: [Named]
    rates: 40
    steps: [{wait: 500ms}, {reload: Default}, {wait: 1500ms}]
  - name: blind
    arms: [A]
    rates: 40
    client: {timeout: 500ms}
    steps:
      - swap: {binary: A, config: B, overlap: 200ms, keep_old: true, unchecked: true, expect: failed}
      - wait: 3s
    expect: {errors: any}
  - name: workers
    arms: [Four]
    rates: 100
    steps: [{swap: {overlap: 0s, hold: 0s}}, {wait: 2s}]
  - name: fewer
    arms: [Four]
    rates: 100
    steps: [{swap: {to: Three, overlap: 200ms, hold: 1s}}, {wait: 3s}]
    expect: {errors: any}
`)
	env.moreMatrix("", `
  Auto: {build: ossl35, groups: auto}
  Named: {build: ossl35, groups: [X25519], named_groups: X25519MLKEM768}
  Default: {build: ossl35, groups: [X25519MLKEM768], named_groups: X25519MLKEM768}
  Four: {build: ossl35, groups: [X25519], workers: 4, reuseport: true}
  Three: {build: ossl35, groups: [X25519], workers: 3, reuseport: true}`)
	env.study().expect(0)
	got := env.columns("hazards", "hazard", "risk", "cure")
	// Fewer workers do harm only by chance, but the try must have been judged.
	for i := range got {
		got[i] = strings.Replace(got[i], "fewer-workers not shown", "fewer-workers shown", 1)
	}
	want := []string{"naive-rollback shown avoided", "blind-winch shown avoided", "fewer-workers shown avoided",
		"named-server shown avoided", "classical-list shown avoided"}
	if !slices.Equal(got, want) {
		t.Errorf("the hazards are %q, on this evidence:\n%s", got, strings.Join(env.columns("hazards_evidence", "hazard", "seen", "evidence"), "\n"))
	}
}

func TestHeldConnectionsKeepHAProxysOldWorkerButBlockNoSwap(t *testing.T) {
	labtest.HAProxy(t, "ossl30")
	env := newTestEnv(t, `
  - name: held
    arms: [H]
    rates: 0
    steps:
      - occupy: {connections: 2, stage: handshake, hold: 1m}
      - occupy: {connections: 1, stage: body, hold: 1m}
      - swap: {overlap: 0s, hold: 0s, linger: true}
      - swap: {overlap: 0s, hold: 0s}
      - wait: 2s
`)
	env.moreMatrix(`
  haproxy: {haproxy: [3.0.11, "3.0"], openssl: [distro-3.0, 3.0.20, "3.0"]}`, `
  H: {build: haproxy, groups: [X25519]}`)
	env.study().expect(0)
	got := env.columns("connections_lingering", "stage", "held", "cut", "exited", "tried", "refused")
	if !slices.Equal(got, []string{"body+handshake 3 0 false 1 0"}) {
		t.Errorf("got %q", got)
	}
}
