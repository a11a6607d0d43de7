// Package roottest gives tests the makings of twins: a cached Debian root, sites
// to lay over it, packages and images. Run carries a test into a twin.
package roottest

import (
	"bytes"
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/runner/internal/agent/twin"
)

// Spec returns a twin of Debian12 with sites laid over it.
func Spec(t testing.TB, sites ...string) twin.Spec {
	t.Helper()
	spec := twin.Spec{Root: Debian12(t), Inputs: map[string]string{}, NormalPriority: true}
	for _, name := range sites {
		spec.Add = append(spec.Add, Site(t, name))
	}
	return spec
}

const passed, skipped, failed = "passed", "skipped", "failed"

// Run calls body inside the twin that setup describes. It runs the test binary
// again there, for this test alone, and passes on its output and its outcome.
// So setup runs only outside, and what comes before Run runs on both sides.
// A test or subtest may call Run once.
func Run(t *testing.T, setup func() twin.Spec, body func()) {
	t.Helper()
	if twin.Inside() {
		runBody(t, body)
		return
	}
	spec := setup()
	var output bytes.Buffer
	spec.Args, spec.Log = Args(t), &output
	spec.Env = append(spec.Env, "CI="+os.Getenv("CI"))
	tw, err := twin.Start(t.Context(), spec)
	if err != nil {
		t.Fatalf("%v\n%s", err, &output)
	}
	outcome, _ := io.ReadAll(tw)
	if err := tw.Close(); err != nil {
		t.Error(err)
	}
	// Indented, so that `go test` does not take the lines for its own.
	text := "in the twin:\n| " + strings.ReplaceAll(strings.TrimSpace(output.String()), "\n", "\n| ")
	switch string(outcome) {
	case passed:
		t.Log(text)
	case skipped:
		t.Skip(text)
	default:
		t.Fatal(text)
	}
}

// Args returns the arguments with which the test binary runs this test alone.
func Args(t testing.TB) []string {
	levels := strings.Split(t.Name(), "/")
	for i, level := range levels {
		levels[i] = "^" + regexp.QuoteMeta(level) + "$"
	}
	return []string{"-test.run=" + strings.Join(levels, "/"), "-test.v", "-test.timeout=10m"}
}

func runBody(t *testing.T, body func()) {
	t.Helper()
	pipe, err := twin.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	returned := false
	t.Cleanup(func() {
		outcome := failed
		switch {
		case t.Failed():
		case t.Skipped():
			outcome = skipped
		case returned:
			outcome = passed
		}
		_, _ = io.WriteString(pipe, outcome)
	})
	body()
	returned = true
}
