package load

import (
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"slices"
	"testing"
	"time"

	"github.com/pqlab/pqlab/scenarios"
)

const asServer = "PQLAB_BENCHMARK_SERVER"

// BenchmarkLateness offers hybrid handshakes at 500 a second. The server is a
// second copy of this benchmark, so that it stays out of the pacer's scheduler.
func BenchmarkLateness(b *testing.B) {
	if os.Getenv(asServer) != "" {
		if err := json.NewEncoder(os.Stderr).Encode(serve(b, asWorker(1))); err != nil {
			b.Fatal(err)
		}
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	g := steady(b, serveApart(b), scenarios.Client{Timeout: 3 * time.Second}, b.N, 500)
	b.ResetTimer()
	rows, load := rowsOf(b, g, time.Now().Add(ms))
	late := make([]time.Duration, len(rows))
	for i, row := range rows {
		late[i] = row.Late
	}
	slices.Sort(late)
	_, failed := g.Counts()
	b.ReportMetric(float64(late[b.N/2].Microseconds()), "late-p50-µs")
	b.ReportMetric(float64(late[b.N*99/100].Microseconds()), "late-p99-µs")
	b.ReportMetric(float64(load.CPU[0].Microseconds())/float64(b.N), "cpu-µs/op")
	b.ReportMetric(float64(failed), "errors")
}

func serveApart(b *testing.B) (target Target) {
	cmd := exec.Command(os.Args[0], "-test.run=^$", "-test.bench=^BenchmarkLateness$", "-test.benchtime=1x")
	cmd.Env = append(os.Environ(), asServer+"=1")
	lifeline, err := cmd.StdinPipe()
	if err != nil {
		b.Fatal(err)
	}
	said, err := cmd.StderrPipe()
	if err != nil {
		b.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		b.Fatal(err)
	}
	b.Cleanup(func() {
		_ = lifeline.Close()
		_ = cmd.Wait()
	})
	if err := json.NewDecoder(said).Decode(&target); err != nil {
		b.Fatal(err)
	}
	return target
}
