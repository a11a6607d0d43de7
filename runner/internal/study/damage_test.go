package study

import (
	"archive/zip"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/analysis/report"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

func TestWhichDamagedStudiesMayBeContinued(t *testing.T) {
	const run = "control-after-25-1"
	deleteRun := func(dir string) error { return os.RemoveAll(results.RunDir(dir, run)) }
	reported := func(verdict string) func(string) error {
		return func(dir string) error {
			text := fmt.Appendf(nil, `{"runs": [{"id": %q, "verdict": %q, "requests": 75}]}`, run, verdict)
			return errors.Join(deleteRun(dir), os.WriteFile(filepath.Join(dir, "summary.json"), text, 0o644))
		}
	}
	unreported := func(dir string) error {
		return errors.Join(deleteRun(dir), os.Remove(filepath.Join(dir, "summary.json")))
	}
	claiming := func(required bool) func(string) error {
		return func(dir string) error {
			study, err := results.ReadStudy(dir)
			if err != nil {
				return err
			}
			study.Matrix.Decision, study.Matrix.Claims = nil, []scenarios.Claim{{Measurement: "errors", Max: new(0.0), Required: required}}
			return errors.Join(results.WriteStudy(dir, study), deleteRun(dir))
		}
	}
	for name, c := range map[string]struct {
		listed, unfinished bool
		damage             func(dir string) error
		want               string
	}{
		"evidence for the decision":     {true, true, deleteRun, "was evidence for the decision"},
		"evidence for a required claim": {true, true, claiming(true), "was evidence for the required claims"},
		"or for one that is not":        {true, true, claiming(false), "<nil> 1"},
		"no builds":                     {true, true, func(dir string) error { return os.RemoveAll(results.BuildDir(dir, "")) }, "build.json is missing"},
		"an older study's failure":      {false, true, reported("fail"), "had failed"},
		"an older study's inconclusive": {false, false, reported("inconclusive"), "<nil> 1"},
		"an older study's unknown":      {false, false, unreported, "may have failed"},
		"an older, unfinished study":    {false, true, unreported, "<nil> 0"},
	} {
		t.Run(name, func(t *testing.T) {
			archive, err := zip.OpenReader("../../../analysis/report/testdata/released/da83d47/rehearsal.zip")
			if err != nil {
				t.Fatal(err)
			}
			defer archive.Close()
			dir := t.TempDir()
			if err := os.CopyFS(dir, archive); err != nil {
				t.Fatal(err)
			}
			study, err := results.ReadStudy(dir)
			if err == nil && c.listed {
				err = report.ListContents(t.Context(), dir, study)
			}
			if c.unfinished {
				study.Finished = time.Time{}
			}
			if err := errors.Join(err, results.WriteStudy(dir, study), c.damage(dir)); err != nil {
				t.Fatal(err)
			}
			if study, err = results.ReadStudy(dir); err != nil {
				t.Fatal(err)
			}
			deleted, err := checkWhole(dir, study)
			if got := fmt.Sprint(err, len(deleted)); !strings.Contains(got, c.want) {
				t.Errorf("got %s, want %q", got, c.want)
			}
		})
	}
}
