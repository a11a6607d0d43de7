package report_test

import (
	"io"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/analysis/report"
	"github.com/pqlab/pqlab/scenarios"
)

// The hybrid costs a lifelike server about 19% more CPU.
const (
	costHolds     = "{text: Cheap <enough>, measurement: server_cpu_delta_pct, max: 30"
	costViolated  = "{text: Nearly free, measurement: server_cpu_delta_pct, max: 5"
	costStraddles = "{text: Under a fifth, measurement: server_cpu_delta_pct, max: 19"
	neverMatched  = "{text: Elsewhere, measurement: server_cpu_delta_pct, where: {experiment: other}, max: 30"
	neverMeasured = "{text: One trip, measurement: wire_round_trips, max: 1"
	costRun       = `{name: cpu, arms: [A, B], rates: [100], interleave: {block: 100ms, rounds: 20}, compare: [[A, B]]}`
)

func require(claims ...string) string {
	return strings.Join(claims, ", required: true}, ") + ", required: true}"
}

func claiming(t *testing.T, claims string, edits ...edit) analysed {
	return analyse(t, studytest.Write(t, studytest.Matrix(t, `builds: {new: {nginx: 1.26.3, openssl: 3.5.7}}
arms: {A: {build: new, groups: [X25519]}, B: {build: new, groups: [X25519MLKEM768]}}
experiments: [`+costRun+`, {name: idle, arms: A, rates: 0, duration: 1s}]
claims: [`+claims+"]\n", scenarios.Options{}), append([]edit{studytest.Lifelike}, edits...)...))
}

func TestARequiredClaimSetsTheExitStatus(t *testing.T) {
	t.Parallel()
	passing := claiming(t, costHolds+"}").dir
	for claims, want := range map[string]struct {
		exit int
		word string
	}{
		costViolated + "}, " + neverMatched + "}":     {0, ""},
		require(costHolds) + "," + costViolated + "}": {0, "held"},
		require(costHolds, costViolated):              {1, "violated"},
		require(neverMatched, costViolated):           {1, "violated"},
		require(costHolds, costStraddles):             {3, "undecided"},
		require(neverMatched):                         {3, "undecided"},
		require(neverMeasured):                        {3, "undecided"},
	} {
		a := claiming(t, claims)
		line := "verdict: pass (2 of 2 runs passed)"
		if want.word != "" {
			line += "; required claims: " + want.word
			contains(t, a.printed, "Required claims\n  - ["+want.word+"] ")
			opening, _, _ := strings.Cut(read(t, a.dir, "summary.md"), "\n## ")
			header, _, _ := strings.Cut(read(t, a.dir, "report.html"), "</header>")
			contains(t, opening, want.word, "Claimed: at most")
			contains(t, header, want.word+"</strong> Required claims", "Claimed: at most")
			contains(t, read(t, a.dir, "summary.json"), `"required_claims": "`+want.word)
		}
		both := report.Main(t.Context(), []string{passing, a.dir}, io.Discard, io.Discard)
		equal(t, claims, []any{a.exit, both, lastLine(a.printed)}, []any{want.exit, want.exit, line})
	}
}

func TestARequiredClaimDoesNotHoldForWhatWasNotRun(t *testing.T) {
	t.Parallel()
	const cheap = "{text: Cheap, measurement: server_cpu_us, max: 1000"
	for _, c := range []struct {
		where       string
		only        []string
		unsupported []scenarios.Unsupported
		exit        int
	}{
		{"", nil, nil, 0},
		{"", []string{"one"}, nil, 3},
		{", where: {experiment: one}", []string{"one"}, nil, 0},
		{"", nil, []scenarios.Unsupported{{Arm: "B"}}, 3},
		{", where: {arm: A}", nil, []scenarios.Unsupported{{Arm: "B"}}, 0},
	} {
		study := studytest.Matrix(t, `builds: {new: {nginx: 1.26.3, openssl: 3.5.7}}
arms: {A: {build: new, groups: [X25519]}, B: {build: new, groups: [X25519MLKEM768]}}
experiments: [{name: one, arms: A, rates: 50, duration: 2s, trials: 3}, {name: two, arms: A, rates: 50, duration: 2s, trials: 3}]
claims: [`+require(cheap+c.where)+"]\n", scenarios.Options{Only: c.only})
		study.Plan.Unsupported = c.unsupported
		if a := analyse(t, studytest.Write(t, study)); a.exit != c.exit {
			t.Errorf("%+v: status %d:\n%s", c, a.exit, a.printed)
		}
	}
}

func TestARequiredClaimDoesNotMendAFailedRun(t *testing.T) {
	t.Parallel()
	for _, claim := range []string{costHolds, neverMatched} {
		a := claiming(t, require(claim), func(r *studytest.Run) {
			if r.Plan.Experiment == "idle" {
				serverBreaks(r)
			}
		})
		equal(t, claim, a.exit, 1)
	}
}

func TestARequiredClaimBarsAGo(t *testing.T) {
	t.Parallel()
	matrix := read(t, "testdata", "matrices", "rehearsal-reload.yaml")
	const noErrors = "{text: No errors, measurement: errors, max: 0"
	for claims, want := range map[string]struct {
		exit int
		end  string
	}{
		noErrors + "}": {0, "); decision: go"},
		require(noErrors + ", where: {experiment: change}"):  {0, "; required claims: held; decision: go"},
		require(noErrors + ", where: {experiment: control}"): {1, "; required claims: violated; decision: no-go"},
		require(neverMeasured):                               {3, "; required claims: undecided; decision: undecided"},
	} {
		a := analyse(t, studytest.Write(t, studytest.Matrix(t, matrix+"\nclaims: ["+claims+"]\n", scenarios.Options{}), studytest.Lifelike))
		if line := lastLine(a.printed); a.exit != want.exit || !strings.HasSuffix(line, want.end) {
			t.Errorf("%s: status %d and %q, want %v", claims, a.exit, line, want)
		}
	}
}
