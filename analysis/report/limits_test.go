package report_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/analysis/report"
	"github.com/pqlab/pqlab/results"
)

func TestARunBeyondALimitIsNotRead(t *testing.T) {
	for want, grow := range map[string]edit{
		"far more rows than the": func(r *studytest.Run) { r.Requests = slices.Repeat(r.Requests, 30) },
		"limit of 1000 different values": func(r *studytest.Run) {
			for i := range 1001 {
				r.Samples = append(r.Samples, results.Sample{Server: fmt.Sprint(i)})
			}
		},
		"limit of 1000 bytes": func(r *studytest.Run) { r.Requests[0].Group = strings.Repeat("x", 1001) },
		"limit of 200000 combinations": func(r *studytest.Run) {
			for pid := range 200_001 {
				r.Log = append(r.Log, results.Access{PID: pid, Status: 200, Group: "X25519"})
			}
		},
	} {
		study := studytest.Experiments(t, `[{name: e, arms: A, rates: 50, duration: 1s}]`)
		contains(t, invoke(t, 3, studytest.Write(t, study, grow)), want)
	}
}

func TestExportRefusesWhatIsBeyondItsLimits(t *testing.T) {
	var logins strings.Builder
	for i := range 1001 {
		fmt.Fprintf(&logins, "user%d@box\n", i)
	}
	for want, log := range map[string]string{
		"error.log.gz:2: the line is longer than the limit": "first\n" + strings.Repeat("x", 1<<20+1),
		"more than the limit of 1000 names":                 logins.String(),
	} {
		var zipped bytes.Buffer
		zip := gzip.NewWriter(&zipped)
		fmt.Fprint(zip, log)
		must(t, zip.Close())
		dir := studytest.Write(t, studytest.Experiments(t, steady))
		plant(t, dir, "e-A-50-1", "error.log.gz", zipped.String())
		contains(t, fmt.Sprint(report.Export(t.Context(), dir, filepath.Join(t.TempDir(), "public"))), want)
	}
}
