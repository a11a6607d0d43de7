package main

import (
	"debug/elf"
	"encoding/binary"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
)

const suppliedMatrix = `name: test
builds:
  before: {binary: ./old}
  after: {binary: new}
arms:
  A: {build: before, groups: [X25519]}
  B: {build: after, groups: [X25519MLKEM768, X25519]}
defaults:
  limits: {late_p50: 1s, late_p99: 3s, client_busy: 100, server_busy: 100, steal: 100}
experiments:
  - name: swap
    arms: A
    rates: 20
    steps: [{wait: 200ms}, {swap: {to: B, overlap: 300ms, hold: 300ms}}, {wait: 700ms}, {swap: {to: A, overlap: 300ms, hold: 300ms}}, {wait: 700ms}]
`

func TestSuppliedBinariesAreSwappedAndMustNotChange(t *testing.T) {
	haproxy := labtest.HAProxy(t, "ossl30")
	env := newTestEnv(t, "")
	put := func(name string, data []byte) { must(t, os.WriteFile(filepath.Join(env.dir, name), data, 0o644)) }
	read := func(path string) []byte {
		data, err := os.ReadFile(path)
		must(t, err)
		return data
	}
	debian, after := read(labtest.Need(t, "debian-nginx")), labtest.Builds(t)["ossl35"]
	out := filepath.Join(env.dir, "out")
	put("test.yaml", []byte(suppliedMatrix))
	put("new", read(after.Binary))
	// OpenSSL's own strings would be taken for a key that was left behind.
	defer os.Remove(filepath.Join(env.dir, "new"))
	env.study("--dry-run").expect(2, "build before: there is no file")
	put("old", read(haproxy.Binary))
	env.study().expect(2, "arm A, which is HAProxy", "arm B, which is nginx")
	foreign := slices.Clone(debian)
	const machineOffset = 18
	binary.LittleEndian.PutUint16(foreign[machineOffset:], uint16(elf.EM_RISCV))
	put("old", foreign)
	env.study().expect(2, "is for riscv, and the target is")
	if _, err := os.Stat(out); err == nil {
		t.Error("a refused study left a folder")
	}

	put("old", debian)
	env.study().expect(0, "using the supplied nginx")
	record, err := results.ReadRun(out, "swap-A-20-1")
	must(t, err)
	var served []string
	for _, step := range record.Steps {
		served = append(served, step.Serving.Build+" "+step.Group)
	}
	if want := []string{"after X25519MLKEM768", "before X25519"}; !slices.Equal(served, want) {
		t.Errorf("after the swaps came %q, want %q", served, want)
	}
	build, err := results.ReadBuild(out, "after")
	must(t, err)
	if !build.Supplied() || build.SHA256 != after.Record.SHA256 || !slices.Equal(build.Flags, after.Record.Flags) {
		t.Errorf("the record is %+v", build)
	}
	if text := string(read(filepath.Join(out, "study.json"))); strings.Contains(text, env.dir) {
		t.Errorf("study.json names the folder of the binaries:\n%s", text)
	}

	must(t, os.RemoveAll(results.RunDir(out, record.ID)))
	put("old", append(slices.Clone(debian), 0))
	env.study().expect(2, "cannot continue", "binary of build before was SHA-256")
	put("old", debian)
	env.study().expect(0, "continuing the study")
}
