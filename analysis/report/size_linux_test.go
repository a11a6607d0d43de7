package report_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/analysis/report"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

const analyseVariable = "PQLAB_TEST_ANALYSE"

// TestMain lets the binary be the analysis, so that a benchmark has a process to measure.
func TestMain(m *testing.M) {
	dir := os.Getenv(analyseVariable)
	if dir == "" {
		os.Exit(m.Run())
	}
	status := report.Main(context.Background(), []string{dir}, os.Stdout, os.Stderr)
	// The peak in rusage would include the parent's, from before exec.
	memory, _ := os.ReadFile("/proc/self/status")
	fmt.Print(string(memory))
	os.Exit(status)
}

// BenchmarkFullSize analyses the matrix full, and the same with ten times the trials.
func BenchmarkFullSize(b *testing.B) {
	study := studytest.Builtin(b, "full", scenarios.Options{})
	study.Lab.Target.Threads, study.Lab.Load.Threads = 8, 8
	cell := func(r scenarios.Run) string { return fmt.Sprint(r.Experiment, r.Arms, r.Rate) }
	firsts, first := *study, map[string]string{}
	firsts.Plan.Runs = nil
	for _, run := range study.Plan.Runs {
		if first[cell(run)] == "" {
			first[cell(run)], firsts.Plan.Runs = run.ID, append(firsts.Plan.Runs, run)
		}
	}
	// Real latencies vary, which makes files larger and slower to read.
	random := rand.New(rand.NewPCG(1, 1))
	vary := func(mean time.Duration) time.Duration {
		return time.Duration(float64(mean) * (0.5 + random.ExpFloat64()/2))
	}
	source := studytest.Write(b, &firsts, func(r *studytest.Run) {
		for i := range r.Requests {
			q := &r.Requests[i]
			q.Late, q.Connect, q.Handshake = vary(studytest.Late), vary(studytest.Latency/10), vary(studytest.Latency)
			q.Total = q.Late + q.Connect + q.Handshake + vary(studytest.Latency/10)
		}
	})
	for _, times := range []int{1, 10} {
		b.Run(fmt.Sprint(times, "x"), func(b *testing.B) {
			dir, grown := b.TempDir(), *study
			must(b, os.CopyFS(filepath.Join(dir, "builds"), os.DirFS(filepath.Join(source, "builds"))))
			grown.Plan.Runs = nil
			trials := map[string]int{}
			for range times {
				for _, run := range study.Plan.Runs {
					trials[cell(run)]++
					run.Trial = trials[cell(run)]
					run.ID = fmt.Sprintf("%s-%s-%d-%d", run.Experiment, run.Arms[0], run.Rate, run.Trial)
					linkRun(b, source, first[cell(run)], dir, run.ID)
					grown.Plan.Runs = append(grown.Plan.Runs, run)
				}
			}
			must(b, results.WriteStudy(dir, &grown))
			var peak float64
			for b.Loop() {
				peak = max(peak, analyseApart(b, dir))
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "sec/op")
			b.ReportMetric(peak/1e6, "peak-RSS-MB")
			b.ReportMetric(float64(grown.Plan.Requests()), "requests")
		})
	}
}

// linkRun gives a run the files of another.
func linkRun(b *testing.B, fromDir, fromID, dir, id string) {
	run, err := results.ReadRun(fromDir, fromID)
	must(b, err)
	for _, file := range run.Files {
		path := filepath.Join(results.RunDir(dir, id), file.Name)
		must(b, os.MkdirAll(filepath.Dir(path), 0o755))
		must(b, os.Link(filepath.Join(results.RunDir(fromDir, fromID), file.Name), path))
	}
	run.ID = id
	must(b, results.WriteRun(dir, run))
}

// analyseApart returns the peak RSS, in bytes, of an analysis in which every run passed.
func analyseApart(b *testing.B, dir string) float64 {
	cmd := exec.CommandContext(b.Context(), os.Args[0])
	cmd.Env = append(os.Environ(), analyseVariable+"="+dir)
	out, err := cmd.CombinedOutput()
	_, peak, found := strings.Cut(string(out), "VmHWM:")
	if err != nil || !found {
		b.Fatalf("%v:\n%s", err, out)
	}
	kilobytes, err := strconv.ParseFloat(strings.Fields(peak)[0], 64)
	must(b, err)
	return kilobytes * 1024
}
