package scenarios

import (
	"slices"
	"strings"
	"testing"
)

const withoutPublished = `builds: {b: {nginx: 1.26.3, openssl: 3.5.7}}
arms: {A: {build: b, groups: [X25519]}, B: {build: b, groups: [X25519MLKEM768]}}
experiments: [{name: e, arms: [A, B], rates: [10], duration: 2s}]
`

func withFinding(fields string) string {
	return `{source: s, builds: {x: {nginx: 1.28.0, openssl: 3.5.2}},
  arms: {A: {build: x, groups: [X25519]}, B: {build: x, groups: [X25519]}}, findings: [{name: n, ` + fields + `}]}`
}

func TestBuiltinsShareThePublishedStudy(t *testing.T) {
	for _, name := range Builtins()[:3] {
		m, err := Load(name)
		if err != nil {
			t.Fatal(err)
		}
		if absolute := slices.ContainsFunc(m.Published.Findings, func(f Finding) bool { return !f.Relative }); absolute == (name == "quick") {
			t.Errorf("%s has absolute findings: %v", name, absolute)
		}
		for _, f := range m.Published.Findings {
			if len(f.Experiments) > 0 && !slices.ContainsFunc(m.Experiments, func(e Experiment) bool {
				return slices.Contains(f.Experiments, e.Name) && !slices.ContainsFunc(f.Arms, func(arm string) bool { return !slices.Contains(e.Arms, arm) })
			}) {
				t.Errorf("%s has no experiment for %q", name, f.Name)
			}
		}
	}
}

func TestPublishedMistakesAreNamed(t *testing.T) {
	const good = "metric: cpu_us, experiments: [e], arms: [A, B], value: -1.5, tolerance: 5, kind: relative"
	changed := func(from, to string) string { return withFinding(strings.Replace(good, from, to, 1)) }
	for block, want := range map[string]string{
		withFinding(good):                        "",
		swapStudy:                                "",
		"pqc-bench-nginx-swp":                    "did you mean",
		"{study: " + swapStudy + ", only: some}": "relative",
		"[a]":                                    `"published"`,
		changed("cpu_us", "cpu_ms"):              "cannot be",
		changed("[e]", "[f]"):                    `experiment "f" is not defined`,
		changed("[A, B]", "[A, C]"):              `arm "C" is not defined`,
		changed("[A, B]", "[A]"):                 "depends on the hardware",
		changed("arms: [A, B], ", ""):            "needs an arm",
		changed("experiments: [e], ", ""):        "needs an experiment",
		changed("cpu_us", "errors"):              "cannot be a change",
		withFinding(good + ", requires: swap"):   "is for a count of errors",
		withFinding(good + ", requires: swop"):   `did you mean "swap"`,
		withFinding(good + ", unit: MiB"):        "is for a size",
		changed("-1.5", "NaN"):                   "not a number",
		changed("-1.5", "5ms"):                   "without a unit",
		changed("tolerance: 5", "tolerance: -5"): "negative",
		changed(", kind: relative", ""):          `lacks the key "kind"`,
	} {
		_, err := Parse("m.yaml", []byte(withoutPublished+"published: "+block+"\n"))
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", block, err, want)
		}
	}
}

func TestAFindingRequiresTheStepsInItsNameUnlessItListsThem(t *testing.T) {
	const rest = "metric: errors, value: 0, tolerance: 0, kind: relative"
	for _, c := range []struct {
		name, more string
		want       []Requirement
	}{
		{"No errors", "", nil},
		{"Swaps and a fast rollback", "", []Requirement{RequiresSwap, RequiresFastRollback}},
		{"Swaps", ", requires: late rollback", []Requirement{RequiresLateRollback}},
		{"No errors", ", requires: [reload, swap]", []Requirement{RequiresReload, RequiresSwap}},
	} {
		block := strings.Replace(withFinding(rest+c.more), "name: n,", "name: "+c.name+",", 1)
		m, err := Parse("m.yaml", []byte(withoutPublished+"published: "+block+"\n"))
		if err != nil {
			t.Fatal(err)
		}
		if got := m.Published.Findings[0].RequiredSteps(); !slices.Equal(got, c.want) {
			t.Errorf("%s%s: got %q, want %q", c.name, c.more, got, c.want)
		}
	}
}
