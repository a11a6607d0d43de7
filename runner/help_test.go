package main

import (
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/analysis/report"
	"github.com/pqlab/pqlab/scenarios"
)

// printed runs the program in this process, and returns its standard output.
func printed(t *testing.T, args ...string) string {
	t.Helper()
	var stdout, stderr strings.Builder
	if status := run(t.Context(), args, &stdout, &stderr); status != 0 {
		t.Fatalf("pqlab %q: exit status %d:\n%s", args, status, &stderr)
	}
	return stdout.String()
}

func TestEveryCommandsHelpHasAnExampleThatParses(t *testing.T) {
	overview := printed(t, "--help")
	if printed(t, "help") != overview {
		t.Error("help and --help differ")
	}
	for _, command := range newParser(io.Discard, io.Discard, nil).Model.Leaves(true) {
		if !regexp.MustCompile(`\n  (sudo )?pqlab ` + command.Name).MatchString(overview) {
			t.Errorf("pqlab --help has no example of %s", command.Name)
		}
		help := printed(t, command.Name, "--help")
		if printed(t, "help", command.Name) != help {
			t.Errorf("help %[1]s and %[1]s --help differ", command.Name)
		}
		_, shown, _ := strings.Cut(help, "\nExamples:\n")
		if strings.TrimSpace(shown) == "" {
			t.Errorf("%s has no example:\n%s", command.Name, help)
		}
		for example := range strings.Lines(shown) {
			own := regexp.MustCompile(`pqlab ([^|>]*)`).FindStringSubmatch(example)
			if own == nil {
				t.Errorf("%q does not run pqlab", example)
				continue
			}
			parsed, err := newParser(io.Discard, io.Discard, func() {}).Parse(strings.Fields(own[1]))
			if err != nil || parsed.Selected().Name != command.Name {
				t.Errorf("%q is no example of %s: %v", example, command.Name, err)
			}
		}
	}
}

func TestReportsHelpHasTheFlagsThatTheAnalysisTakes(t *testing.T) {
	flags := func(help string) []string {
		found := regexp.MustCompile(`--[a-z-]+`).FindAllString(help+" --help", -1)
		slices.Sort(found)
		return slices.Compact(found)
	}
	var usage strings.Builder
	report.Main(t.Context(), []string{"--help"}, &usage, io.Discard)
	if got, want := flags(printed(t, "report", "--help")), flags(usage.String()); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestListNamesEachExperimentOnceAsOnlyTakesIt(t *testing.T) {
	list := printed(t, "list")
	for line := range strings.Lines(list) {
		if len(line) > len("\n")+80 {
			t.Errorf("too wide: %q", line)
		}
	}
	paragraphs := strings.Split(list, "\n\n")
	for i, name := range scenarios.Builtins() {
		_, listed, _ := strings.Cut(paragraphs[i][strings.LastIndex(paragraphs[i], " runs,"):], ":")
		only := strings.Fields(strings.ReplaceAll(listed, ",", " "))
		m, err := scenarios.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		for _, experiment := range m.Experiments {
			if experiment.Base != "" && experiment.Base != experiment.Name && slices.Contains(only, experiment.Name) {
				t.Errorf("%s: the derived experiment %s is listed", name, experiment.Name)
			}
		}
		if len(slices.Compact(slices.Sorted(slices.Values(only)))) != len(only) {
			t.Errorf("%s: a name is repeated in %q", name, only)
		}
		whole, err := scenarios.NewPlan(m, scenarios.Options{})
		if err != nil {
			t.Fatal(err)
		}
		if chosen, err := scenarios.NewPlan(m, scenarios.Options{Only: only}); err != nil || len(chosen.Runs) != len(whole.Runs) {
			t.Errorf("%s: %q is not the whole matrix: %v", name, only, err)
		}
	}
}
