package summary

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

func TestNoErrorsNeedsTheNamedStepsDoneAsPlanned(t *testing.T) {
	wantClaim(t, derive(t, swapStudy(t, "swap", "control"), func(r *studytest.Run) {
		if r.Plan.Experiment == "swap" {
			r.Record.Steps[0].Outcome = scenarios.Refused
		}
	}), swapLoss, NotMeasured, "failed")
	for body, want := range map[string]string{
		`duration: 5s`: "no swap",
		`steps: [{wait: 2s}, reload, {wait: 2s}]`:    "no swap",
		`steps: [{wait: 2s}, {swap: B}, {wait: 2s}]`: "no late rollback",
	} {
		study := studytest.Experiments(t, `[{name: swap, arms: [A], rates: [20], `+body+`}]`)
		study.Matrix.Published = &scenarios.Published{Findings: []scenarios.Finding{{Name: swapLoss, Metric: scenarios.MetricErrors, Relative: true}}}
		wantClaim(t, derive(t, study), swapLoss, NotMeasured, want)
	}
}

func TestLeavingARunOutIsNotGoodNews(t *testing.T) {
	for want, edit := range map[string]func(*studytest.Run){
		"had 30 errors": outage(results.ErrOverload),
		"had no errors": func(r *studytest.Run) {
			if r.Plan.Experiment == "swap" {
				r.Record.Faults = []results.Fault{{Blame: results.BlameLab, Detail: "lost"}}
			}
		},
	} {
		s := derive(t, swapStudy(t, "swap", "fast-rollback", "control"), edit)
		wantClaim(t, s, "Errors in all runs", NotMeasured, "left out")
		items := section(t, s, "Swap")
		text := fmt.Sprint(items[0])
		if !items[0].Warning || !strings.Contains(text, "1 of 2 attempts could not be judged") || !strings.Contains(text, want) ||
			(len(items) == 1) != (want == "had 30 errors") {
			t.Errorf("%s: got %+v", want, items)
		}
	}
}

func TestTheRunbookChecksBeforeItActs(t *testing.T) {
	s := derive(t, swapStudy(t, "swap", "fast-rollback"))
	for title, order := range map[string][]string{
		"Before": {"not PID 1", "-p and -g", "nginx.conf.new"},
		"Swap":   {"nginx.new -t", "mv ", "-USR2", `pgrep -P "$NEW" -fx 'nginx: worker process'`, "-WINCH", "do not send QUIT", "seq 20", "timeout 5", "-QUIT"},
		"Fast":   {"-HUP", `pgrep -P "$OLD" -fx 'nginx: worker process'`, "timeout 5", "-QUIT"},
		"Late":   {"Set CURRENT", "nginx.old -t", "mv ", `-USR2 "$CURRENT"`, `pgrep -P "$BACK" -fx`, "-WINCH", "do not send QUIT", "-QUIT"},
		"What":   {"timeout 5"},
	} {
		rest := fmt.Sprint(section(t, s, title))
		var found bool
		for _, want := range order {
			if _, rest, found = strings.Cut(rest, want); !found {
				t.Errorf("%s: %q is missing or out of order", title, want)
			}
		}
	}
}

func TestANaiveRollbackFromTheStartIsNoForwardSwap(t *testing.T) {
	s := derive(t, studytest.Experiments(t, `[{name: back, arms: [B], rates: [20], steps: [{wait: 2s}, {swap: {binary: A, config: B}}, {wait: 2s}]},
  {name: forth, arms: [A], rates: [20], steps: [{wait: 2s}, {swap: {binary: B, config: A}}, {wait: 2s}]}]`))
	for p, want := range map[procedure]string{naiveRollback: "back", forwardSwap: "forth"} {
		if h := s.attempts(s.Runs, p); len(h) != 1 || h[0].run.Experiment != want {
			t.Errorf("want only the step of %s, got %d", want, len(h))
		}
	}
}

func TestTheRiseInRSSNeedsThePublishedWorkers(t *testing.T) {
	const rise = "Rise in summed RSS during the overlap"
	s := derive(t, swapStudy(t, "swap"))
	if c := s.Claims[slices.IndexFunc(s.Claims, func(c Claim) bool { return c.Finding == rise })]; s.Verdict != verdict.Pass || c.Judgement == NotMeasured {
		t.Errorf("with two workers: %s, %+v", s.Verdict, c)
	}
	s.Runs[0].ServerCPUs = 8
	s.Claims = s.claims()
	wantClaim(t, s, rise, NotMeasured, "8 workers here, 2 in")
}
