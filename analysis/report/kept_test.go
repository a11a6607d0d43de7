package report_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/perf/benchfmt"
)

// kept copies the real format-1 study, which every version must read as it is.
func kept(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "kept")
	must(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	return dir
}

// The counts and latencies are those of the raw files, taken with awk and sort.
func TestTheKeptFormat1StudyIsStillRead(t *testing.T) {
	a := analyse(t, kept(t))
	equal(t, "runs", a.columns(t, "runs", "run", "arm", "verdict", "errors"), []string{
		"swap-A-50-1 A pass 0", "cpu-all-100-1 A pass 0", "cpu-all-100-1 B pass 0", "control-B-50-1 B pass 51"})
	swap := a.Runs[0]
	equal(t, "requests", []int{swap.Requests, a.Runs[3].Requests}, []int{350, 200})
	equal(t, "groups", swap.Groups, map[string]int{"X25519": 76, "X25519MLKEM768": 274})
	if exact := 1741.0; swap.P50 < 0.99*exact || swap.P50 > 1.01*exact {
		t.Errorf("p50 is %v µs, want %v", swap.P50, exact)
	}
	equal(t, "steps", a.columns(t, "steps", "outcome", "startable"), []string{"ok true", "refused false", "ok true"})
	contains(t, swap.Steps[1].Detail, "group 'X25519MLKEM768' cannot be set")
	equal(t, "CPU", a.columns(t, "ladder", "arm", "trials_us"), []string{"A 902.4", "B 843.0"})
}

func TestBenchmarkFormatHasALineForEachTrialOrRound(t *testing.T) {
	a := analyse(t, kept(t))
	lines, sums := map[string]int{}, map[string]float64{}
	reader := benchfmt.NewReader(strings.NewReader(read(t, a.dir, "bench.txt")), "bench.txt")
	for reader.Scan() {
		result, ok := reader.Result().(*benchfmt.Result)
		if !ok {
			t.Fatalf("not a result: %v", reader.Result())
		}
		equal(t, "cpu", result.GetConfig("cpu"), "AMD EPYC")
		seconds, _ := result.Value("server-cpu-sec/op")
		lines[result.Name.String()]++
		sums[result.Name.String()] += seconds
	}
	must(t, reader.Err())
	const armA = "Run/experiment=cpu/arm=A/rate=100"
	equal(t, "lines", lines, map[string]int{
		"Run/experiment=swap/arm=A/rate=50": 1, armA: 12, "Run/experiment=cpu/arm=B/rate=100": 12, "Run/experiment=control/arm=B/rate=50": 1})
	equal(t, "mean CPU in µs", int(sums[armA]/12*1e6), 902)
}
