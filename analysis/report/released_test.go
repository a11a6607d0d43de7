package report_test

import (
	"archive/zip"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

// released runs a subtest named RELEASE-NAME for each testdata/released/RELEASE/NAME+ext.
func released(t *testing.T, ext string, test func(t *testing.T, name, file string)) {
	t.Helper()
	files, err := filepath.Glob(filepath.Join("testdata", "released", "*", "*"+ext))
	if len(files) == 0 {
		t.Fatalf("found no %s file: %v", ext, err)
	}
	for _, file := range files {
		name := filepath.Base(filepath.Dir(file)) + "-" + strings.TrimSuffix(filepath.Base(file), ext)
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, name, file)
		})
	}
}

func unzip(t *testing.T, file string) string {
	t.Helper()
	archive, err := zip.OpenReader(file)
	must(t, err)
	defer archive.Close()
	dir := filepath.Join(t.TempDir(), "study")
	must(t, os.CopyFS(dir, archive))
	return dir
}

// judged is the part of summary.json that no later version may judge or count otherwise.
type judged struct {
	Verdict, Decision string
	Runs              []struct {
		ID, Arm, Verdict string
		Requests, Errors int
		Groups           map[string]int
		Steps            []struct{ Outcome string }
	}
}

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	must(t, json.Unmarshal([]byte(text), &value))
	return value
}

// fieldPaths lists the fields of a decoded JSON value, such as .runs[].verdict.
func fieldPaths(prefix string, value any) []string {
	paths := []string{prefix}
	switch value := value.(type) {
	case map[string]any:
		for key, field := range value {
			paths = append(paths, fieldPaths(prefix+"."+key, field)...)
		}
	case []any:
		for _, element := range value {
			paths = append(paths, fieldPaths(prefix+"[]", element)...)
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Each archive is a real study, with the summary.json that its release derived.
func TestGoldenReleasedStudies(t *testing.T) {
	released(t, ".zip", func(t *testing.T, name, file string) {
		dir := unzip(t, file)
		then := read(t, dir, "summary.json")
		a := analyse(t, dir)
		now := read(t, dir, "summary.json")
		equal(t, "verdicts and counts", decode[judged](t, now), decode[judged](t, then))
		present := fieldPaths("", decode[any](t, now))
		for _, field := range fieldPaths("", decode[any](t, then)) {
			if !slices.Contains(present, field) {
				t.Errorf("summary.json no longer has %s", field)
			}
		}
		golden(t, name, a)
	})
}

func TestReleasedMatricesStillGiveTheirRuns(t *testing.T) {
	released(t, ".yaml", func(t *testing.T, _, file string) {
		matrix, err := scenarios.Load(file)
		must(t, err)
		plan, err := scenarios.NewPlan(matrix, scenarios.Options{})
		must(t, err)
		// A matrix without a study need only parse and plan.
		archive := strings.TrimSuffix(file, ".yaml") + ".zip"
		if _, err := os.Stat(archive); err == nil {
			study, err := results.ReadStudy(unzip(t, archive))
			must(t, err)
			equal(t, "runs", plan.Runs, study.Plan.Runs)
		}
	})
}
