package report_test

import (
	"bytes"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/analysis/internal/render"
	"github.com/pqlab/pqlab/analysis/report"
	"github.com/pqlab/pqlab/results"
)

var everyField = flag.Bool("every-field", false, "draw the charts and write the report after each damage to a field, not only after a sample")

// eachDamage drops each field of a decoded record in turn, and then zeroes it. It calls
// visit while the damage lasts.
func eachDamage(path string, value any, visit func(what string)) {
	switch value := value.(type) {
	case []any:
		for i, element := range value {
			eachDamage(fmt.Sprintf("%s[%d]", path, i), element, visit)
		}
	case map[string]any:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			field := value[key]
			delete(value, key)
			visit(path + "." + key + " dropped")
			// A number, text or flag that is dropped is zero already.
			switch field.(type) {
			case map[string]any:
				value[key] = map[string]any{}
				visit(path + "." + key + " zeroed")
			case []any:
				value[key] = []any{nil}
				visit(path + "." + key + " zeroed")
			}
			value[key] = field
			eachDamage(path+"."+key, field, visit)
		}
	}
}

// damageFields calls visit with each kind of field of study.json and of the runs' run.json
// damaged. Of the elements of a list, the seed chooses one.
func damageFields(t *testing.T, dir string, visit func(what string)) {
	runs, err := filepath.Glob(filepath.Join(dir, "runs", "*", results.RunFile))
	must(t, err)
	index, random := regexp.MustCompile(`\[\d+\]`), rand.New(rand.NewPCG(1, 1))
	records, texts, kinds := map[string]any{}, map[string]string{}, map[string][]string{}
	files := append(runs, filepath.Join(dir, "study.json"))
	for _, file := range files {
		texts[file] = read(t, file)
		decoder := json.NewDecoder(strings.NewReader(texts[file]))
		decoder.UseNumber()
		var record any
		must(t, decoder.Decode(&record))
		records[file] = record
		eachDamage("", record, func(what string) {
			kind := filepath.Base(file) + index.ReplaceAllString(what, "")
			kinds[kind] = append(kinds[kind], file+what)
		})
	}
	chosen := map[string]bool{}
	for _, kind := range slices.Sorted(maps.Keys(kinds)) {
		chosen[kinds[kind][random.IntN(len(kinds[kind]))]] = true
	}
	for _, file := range files {
		eachDamage("", records[file], func(what string) {
			if !chosen[file+what] {
				return
			}
			defer func() {
				if cause := recover(); cause != nil {
					t.Errorf("%s%s: panic: %v\n%s", file, what, cause, debug.Stack())
				}
			}()
			var text bytes.Buffer
			must(t, json.NewEncoder(&text).Encode(records[file]))
			writeFile(t, file, text.Bytes())
			visit(filepath.Base(file) + what)
		})
		writeFile(t, file, []byte(texts[file]))
	}
}

// Without a checksum, only validation stands between a damaged field and the analysis.
func TestNoDamagedFieldPanics(t *testing.T) {
	released(t, ".zip", func(t *testing.T, _, file string) {
		dir, random := unzip(t, file), rand.New(rand.NewPCG(2, 2))
		damageFields(t, dir, func(what string) {
			study, err := results.ReadStudy(dir)
			if err != nil {
				contains(t, err.Error(), "study.json")
				return
			}
			s, err := report.Summarise(t.Context(), dir, study)
			must(t, err)
			contains(t, render.Terminal(s), "verdict: ")
			if *everyField || random.IntN(200) == 0 {
				if _, err := report.Generate(t.Context(), dir); err != nil {
					t.Errorf("%s: %v", what, err)
				}
			}
		})
	})
}

func TestARunWithoutArmsOrRateGetsAMessage(t *testing.T) {
	for field, drop := range map[string]func(*results.Study){
		"arms": func(s *results.Study) { s.Plan.Runs[0].Arms = nil },
		"rate": func(s *results.Study) { s.Plan.Runs[0].Rate = 0 },
	} {
		dir := kept(t)
		editStudy(t, dir, drop)
		contains(t, invoke(t, 2, dir), "study.json is damaged: in run swap-A-50-1, `"+field+"` is missing or wrong; restore it")
	}
}

// Each harm rests on few fields, whose loss alone would leave a go.
func TestNoDamagedFieldGivesAGo(t *testing.T) {
	const run = "change-before-25-1"
	for name, harm := range map[string]func(dir string, s *results.Study){
		"a discarded attempt": func(_ string, s *results.Study) {
			s.Discarded = []results.Discarded{{Run: run, Reason: "the link broke", ServerFaults: []string{"worker 7 died"}}}
		},
		"a fault": func(dir string, _ *results.Study) {
			record, err := results.ReadRun(dir, run)
			must(t, err)
			record.Faults = []results.Fault{{Blame: results.BlameServer, Detail: "worker 7 died"}}
			must(t, results.WriteRun(dir, record))
		},
		"a scale": func(_ string, s *results.Study) { s.Plan.RateScale = 0.5 },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir := unzip(t, filepath.Join("testdata", "released", "da83d47", "rehearsal.zip"))
			editStudy(t, dir, func(s *results.Study) { harm(dir, s) })
			listContents(t, dir)
			damageFields(t, dir, func(what string) {
				// TestNoAccidentToAFolderPasses shows that a damaged folder never passes.
				study, err := results.ReadStudy(dir)
				if err != nil || len(study.Inspect(dir)) > 0 {
					return
				}
				if s, err := report.Summarise(t.Context(), dir, study); err != nil || s.Decision == "go" {
					t.Errorf("%s: got a go, or %v", what, err)
				}
			})
		})
	}
}
