package summary

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/results"
)

func section(t *testing.T, s *Summary, title string) []Item {
	t.Helper()
	i := slices.IndexFunc(s.Runbook, func(x Section) bool { return strings.HasPrefix(x.Title, title) })
	if i < 0 {
		t.Fatalf("no section %q", title)
	}
	return s.Runbook[i].Items
}

func wantRehearsed(t *testing.T, s *Summary, want bool, titles ...string) {
	t.Helper()
	for _, title := range titles {
		for _, item := range section(t, s, title) {
			// Finding a pid is the operator's own work.
			if item.Rehearsed != want && !strings.HasPrefix(item.Text, "Set CURRENT") {
				t.Errorf("%s: %+v", title, item)
			}
		}
	}
}

func TestTheRunbookRestsOnWhatWorked(t *testing.T) {
	s := derive(t, swapStudy(t, "swap", "fast-rollback", "control"))
	wantRehearsed(t, s, true, "Swap", "Fast", "Late", "Do not")
	wantRehearsed(t, s, false, "systemd")
	for _, title := range []string{"Swap", "Fast", "Late"} {
		if items := section(t, s, title); items[len(items)-1].Command != testDisk {
			t.Errorf("%s does not end by checking the files on disk", title)
		}
	}
	for _, want := range []string{"Worked 2 of 2 times", "0 errors in 120 requests", "8.0 MB to a peak of 16.0 MB", studytest.Refusal} {
		if all := fmt.Sprint(s.Runbook); !strings.Contains(all, want) {
			t.Errorf("no %q in %s", want, all)
		}
	}
}

func TestTheRunbookMarksWhatItDidNotSee(t *testing.T) {
	wantRehearsed(t, derive(t, swapStudy(t, "swap")), false, "Fast")
	wantRehearsed(t, derive(t, swapStudy(t, "swap"), outage(results.ErrOverload)), false, "Before", "Swap", "Late", "Do not", "What")
}

func TestTheRunbookWithholdsWhatOnceWentWrong(t *testing.T) {
	unstartable := func(r *studytest.Run) { r.Record.Steps[0].Startable = r.Plan.Experiment != "swap" }
	for _, edit := range []func(*studytest.Run){outage(results.ErrReset), unstartable} {
		s := derive(t, swapStudy(t, "swap", "fast-rollback"), edit)
		if items := section(t, s, "Swap"); len(items) != 1 || items[0].Rehearsed || !strings.Contains(items[0].Evidence, "1 of 2 attempts") {
			t.Errorf("got %+v", items)
		}
		wantRehearsed(t, s, true, "Fast")
	}
}
