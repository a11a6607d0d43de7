package main

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/pqlab/pqlab"

func goList(t *testing.T, args ...string) []string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("go", append([]string{"list"}, args...)...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go list %v: %v\n%s", args, err, &stderr)
	}
	return strings.Fields(string(out))
}

func isPulumi(path string) bool { return strings.HasPrefix(path, "github.com/pulumi/") }

// isForTests knows a test's helper by its place or by the end of its name.
func isForTests(path string) bool {
	return strings.HasPrefix(path, module+"/infra/internal/") || strings.HasPrefix(path, module) && strings.HasSuffix(path, "test")
}

func TestOnlyTheProgramImportsPulumiAndNothingShipsAFake(t *testing.T) {
	programs := goList(t, "-f", `{{if eq .Name "main"}}{{.ImportPath}}{{end}}`, "../...")
	for _, name := range []string{"infra", "runner", "runner/agent", "analysis"} {
		if !slices.Contains(programs, module+"/"+name) {
			t.Errorf("%s is not among the programs, %v", name, programs)
		}
	}
	for _, program := range programs {
		imports := goList(t, "-deps", program)
		if got, want := slices.ContainsFunc(imports, isPulumi), program == module+"/infra"; got != want {
			t.Errorf("%s imports Pulumi: %v, want %v", program, got, want)
		}
		if i := slices.IndexFunc(imports, isForTests); i >= 0 {
			t.Errorf("%s imports %s", program, imports[i])
		}
	}
}
