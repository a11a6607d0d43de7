package report_test

import (
	"encoding/json"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/analysis/report"
	"github.com/pqlab/pqlab/results"
)

func TestRetriesAndRenewalsAreReportedAndExportedWithoutAddresses(t *testing.T) {
	const address, boot = "web7.example.com", "5f0c2f6e"
	dir := kept(t)
	study, err := results.ReadStudy(dir)
	must(t, err)
	study.Discarded = []results.Discarded{
		{Run: "cpu-all-100-1", Reason: "lost " + address},
		{Run: "swap-A-50-1", Reason: "the host rebooted", Requests: 90, Errors: 7},
	}
	study.Renewals = []results.Renewal{{Changes: []string{"target: another address"}, Target: results.Host{Address: address, Boot: boot}, Runs: []string{"swap-A-50-1"}}}
	must(t, results.WriteStudy(dir, study))
	analyse(t, dir)
	var got struct {
		Retries int
		Runs    []struct{ Retries int }
	}
	must(t, json.Unmarshal([]byte(read(t, dir, "summary.json")), &got))
	equal(t, "the total, with an interleaved run counted once", got.Retries, 2)
	equal(t, "each run's", got.Runs, []struct{ Retries int }{{1}, {1}, {1}, {0}})
	for _, name := range []string{"summary.md", "report.html"} {
		contains(t, read(t, dir, name), "2 retries", "the host rebooted", "had 7 errors in 90 requests", "for 1 of 3 runs", "Runs made there: swap-A-50-1")
	}
	public := filepath.Join(t.TempDir(), "public")
	must(t, report.Export(t.Context(), dir, public))
	if text := read(t, public, "study.json"); strings.Contains(text, address) || strings.Contains(text, boot) {
		t.Errorf("the export identifies a host:\n%s", text)
	}
}

func TestAServersDeathIsNotRetriedAway(t *testing.T) {
	dir := kept(t)
	study, err := results.ReadStudy(dir)
	must(t, err)
	study.Discarded = []results.Discarded{{Run: "swap-A-50-1", Reason: "the load host rebooted", ServerFaults: []string{"worker 7 died"}}}
	must(t, results.WriteStudy(dir, study))
	equal(t, "verdicts", analyse(t, dir).columns(t, "runs", "verdict"), []string{"fail", "pass", "pass", "pass"})
	contains(t, read(t, dir, "summary.md"), "in an attempt that then broke, worker 7 died")
}
