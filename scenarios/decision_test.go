package scenarios

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

const rehearsal = `builds:
  old: {nginx: 1.26.3, openssl: 3.0.20, configure: [--with-threads, --with-cc-opt=-O2 -g]}
  new: {binary: objs/nginx}
arms:
  A: {build: old}
  B: {build: new, groups: [X25519MLKEM768]}
experiments:
  - {name: change, arms: A, rates: 50, steps: [{swap: B}, {wait: 1s}, {swap: A}]}
  - {name: control, arms: B, rates: 20, steps: restart, expect: {errors: some}}
  - {name: cpu, arms: [A, B], rates: 40, interleave: {rounds: 10}}
decision: {from: A, to: B, peak_rate: 2000, cores: 2, own_certificate: true}
`

func TestARehearsalIsReadWithItsDefaults(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(filepath.Dir(dir))
	if err := os.WriteFile(filepath.Join(dir, "m.yaml"), []byte(rehearsal), 0o644); err != nil {
		t.Fatal(err)
	}
	m, err := Load(filepath.Join(filepath.Base(dir), "m.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	same(t, []string{"--with-threads", "--with-cc-opt=-O2 -g"}, m.Builds[0].Configure)
	same(t, Build{Name: "new", Binary: filepath.Join(dir, "objs", "nginx")}, m.Builds[1])
	same(t, &Decision{From: "A", To: "B", Stall: time.Second, PeakRate: 2000, Cores: 2, HeadroomPct: 30, OwnCertificate: true}, m.Decision)
}

func TestMayDropTakesClientsAndGroupsInAnySpelling(t *testing.T) {
	for list, want := range map[string][]string{"[TLS1.2, nist_only, secp521r1]": {ClientTLS12, ClientNISTOnly, "P-521"}, "classical": {ClientClassical}, "[]": nil} {
		same(t, want, mustParse(t, strings.Replace(rehearsal, "to: B,", "to: B, may_drop: "+list+",", 1)).Decision.MayDrop)
	}
}

func TestCrossingsFollowBinaryAndConfig(t *testing.T) {
	for steps, want := range map[string][2][]int{
		"{swap: {to: B, keep_old: true}}, {wait: 1s}, rollback, {wait: 1s}, {swap: B}":           {{0, 2}, {1}},
		"{swap: {binary: B}}, {reload: B}, {wait: 1s}, reload, {reload: A}, {swap: {binary: A}}": {{1}, {4}},
		"{swap: B}, {wait: 1s}, {swap: {binary: A, expect: refused}}, {swap: A}":                 {{0}, {2}},
	} {
		m := mustParse(t, strings.Replace(rehearsal, "{swap: B}, {wait: 1s}, {swap: A}", steps, 1))
		plan, err := NewPlan(m, Options{})
		if err != nil {
			t.Fatal(err)
		}
		changes, rollbacks := m.Crossings(plan.Runs[0])
		same(t, want, [2][]int{changes, rollbacks})
	}
}

func TestTheChangeFromTodayMustBeRehearsed(t *testing.T) {
	text := strings.NewReplacer("A: {build: old}", "A: {build: old, protocols: [TLSv1.2, TLSv1.3]}\n  T: {build: old, protocols: TLSv1.2}",
		"to: B,", "to: B, today: T,").Replace(rehearsal)
	if _, err := Parse("m.yaml", []byte(text)); err == nil || !strings.Contains(err.Error(), "the first change, from T to A") {
		t.Errorf("without a step from T: got %v", err)
	}
	const first = "experiments:\n  - {name: first, arms: T, rates: 50, client: {protocol: TLSv1.2}, steps: [{reload: A}, {wait: 1s}]}\n"
	same(t, "T", mustParse(t, strings.Replace(text, "experiments:\n", first, 1)).Decision.Today)
}

func TestMistakesInARehearsalNameTheirCure(t *testing.T) {
	for _, c := range [][3]string{
		{"objs/nginx", "objs/nginx, shared: true", "takes no other key"},
		{"objs/nginx", `""`, "needs the path"},
		{"objs/nginx", "~/nginx", "no shell expands"},
		{"nginx: 1.26.3", "haproxy: 3.0.11", "flags for nginx"},
		{"--with-threads", "--with-threads --with-debug", "not one flag"},
		{"--with-threads", "with-threads", "not one flag"},
		{"to: B,", "to: b,", `did you mean "B"`},
		{"to: B,", "to: A,", "nothing changes"},
		{"to: B,", "to: B, warnings: [{kind: no_live_swop, text: a}],", "no_live_swap"},
		{"to: B,", "to: B, today: A,", "comes before from and to"},
		{"cores: 2,", "", "needs the cores"},
		{"peak_rate: 2000,", "", "add peak_rate"},
		{"cores: 2,", "cores: 2, headroom: 100%,", "all of its cores"},
		{"{swap: B}, {wait: 1s}, {swap: A}", "reload", "the change from A to B under load"},
		{"{swap: B}, {wait: 1s}, {swap: A}", "{swap: {binary: B}}, {swap: A}", "the change from A to B under load"},
		{"{swap: B}, {wait: 1s}, {swap: A}", "{swap: {binary: B}}, restart, {reload: B}, {wait: 1s}, {swap: A}", "the change from A to B under load"},
		{"{wait: 1s}, ", "", "and a wait after it"},
		{"rates: 50", "rates: 0", "the change from A to B under load"},
		{", {swap: A}", "", "a rollback from B to A"},
		{"{swap: A}", "{reload: A}", "a rollback from B to A"},
		{"{swap: A}", "{swap: {to: A, expect: refused}}", "a rollback from B to A"},
		{"to: B,", "to: B, may_drop: [classicl],", `did you mean "classical"`},
		{"to: B,", "to: B, may_drop: [tls1.2, TLS1.2],", "in the list twice"},
		{"to: B,", "to: B, may_drop: pq-browser,", "cannot be dropped"},
		{"rates: 50", "rates: 1", "see a stall of 1s"},
		{"steps: restart, expect: {errors: some}", "steps: reload", "a control that proves"},
		{"steps: restart", "steps: reload", "must lose requests and is no control"},
		{"rounds: 10", "rounds: 9", "the CPU of B's full handshakes"},
		{"rates: 40", "rates: 40, client: {resume: true}", "the CPU of B's full handshakes"},
		{"to: B,", "to: B, errors: 3,", "errors: any"},
	} {
		_, err := Parse("m.yaml", []byte(strings.Replace(rehearsal, c[0], c[1], 1)))
		if err == nil || !strings.Contains(err.Error(), c[2]) || !strings.HasPrefix(err.Error(), "m.yaml:") {
			t.Errorf("with %q for %q: got %v, want %q", c[1], c[0], err, c[2])
		}
	}
}
