package report_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/analysis/report"
	"github.com/pqlab/pqlab/scenarios"
)

// warned makes a sound rehearsal whose matrix has one warning. The change is from a build, by a kind of step.
func warned(t *testing.T, build, step, kind string) string {
	steps := "{reload: B}, {wait: 3s}, {reload: A}"
	if step == "swap" {
		steps = "{swap: {to: B, overlap: 2s, hold: 2s}}, {wait: 3s}, {swap: {to: A, overlap: 2s, hold: 2s}}"
	}
	return studytest.Write(t, studytest.Matrix(t, `builds:
  old: {nginx: 1.26.3, openssl: 3.0.20}
  new: {nginx: 1.26.3, openssl: 3.5.7}
arms:
  A: {build: `+build+`, groups: [X25519]}
  B: {build: new, groups: [X25519MLKEM768, X25519]}
experiments:
  - {name: change, arms: A, rates: 100, steps: [{wait: 2s}, `+steps+`, {wait: 3s}]}
  - {name: control, arms: A, rates: 10, steps: [{wait: 1s}, restart], expect: {errors: some}}
decision:
  from: A
  to: B
  warnings: [{kind: `+kind+`, at: "/etc/nginx/sites/acme:4", text: "mind the <gap> at www.acme.test"}]
`, scenarios.Options{}))
}

func TestAWarningReachesTheDecisionTheReportAndTheRunbook(t *testing.T) {
	for _, c := range []struct{ build, step, kind, want string }{
		{"old", "swap", "advice", "go"},
		{"old", "swap", "no_live_swap", "no-go"},
		{"new", "swap", "no_live_swap", "no-go"},
		{"new", "reload", "no_live_swap", "go"},
		{"old", "swap", "stays_classical", "undecided"},
		{"old", "swap", "unseen_config", "undecided"},
		{"new", "reload", "disturbs_http3", "undecided"},
	} {
		t.Run(c.build+" "+c.step+" "+c.kind, func(t *testing.T) {
			t.Parallel()
			a := analyse(t, warned(t, c.build, c.step, c.kind))
			var s struct {
				Decision string
				Warnings []struct {
					BarsGo bool `json:"bars_go"`
				} `json:"decision_warnings"`
			}
			must(t, json.Unmarshal([]byte(read(t, a.dir, "summary.json")), &s))
			equal(t, "the decision, and whether the warning bars a go", []any{s.Decision, s.Warnings[0].BarsGo}, []any{c.want, c.want != "go"})
			markdown, html, runbook := read(t, a.dir, "summary.md"), read(t, a.dir, "report.html"), read(t, a.dir, "runbook.md")
			for _, text := range []string{a.printed, markdown, html, runbook} {
				contains(t, text, "Warnings about your server", "/etc/nginx/sites/acme:4: mind the ")
			}
			contains(t, html, "mind the &lt;gap&gt;")
			equal(t, "the runbook has USR2", strings.Contains(runbook, "USR2"), c.step == "swap" && c.kind != "no_live_swap")
			_, heading, _ := strings.Cut(html, "<h1>")
			for _, text := range []string{a.printed, markdown, heading} {
				first, _, _ := strings.Cut(text, "\n")
				equal(t, first+" has the caveat", strings.Contains(first, "your config was not run"), c.want == "go")
			}
		})
	}
}

func TestAnExportKeepsAWarningAndNotItsNames(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out")
	must(t, report.Export(t.Context(), warned(t, "old", "swap", "no_live_swap"), out))
	contains(t, read(t, out, "summary.md"), "Decision: no-go", "mind the ")
	for _, name := range []string{"study.json", "summary.json", "summary.md", "runbook.md", "report.html"} {
		if strings.Contains(read(t, out, name), "acme") {
			t.Errorf("%s has the site's name", name)
		}
	}
}
