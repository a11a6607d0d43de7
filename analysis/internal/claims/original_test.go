package claims

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

// The figures in this file are from the records of pqc-bench-nginx-swap, commit
// 9065728. They are planted as pqlab would have seen the same server.

// thinning divides the rates, so that the study is quick to make up.
const thinning = 50

// originalTimes plants the ladder's CPU, and the medians less their client's lateness.
func originalTimes(r *studytest.Run) {
	arm, trial := r.Plan.Arms[0], r.Plan.Trial-1
	switch r.Plan.Experiment {
	case "ladder":
		micros := map[string][4][3]float64{
			"A":  {{419.0, 409.0, 409.0}, {428.5, 422.5, 423.5}, {432.0, 438.3, 431.3}, {433.5, 433.5, 430.2}},
			"Bc": {{339.0, 349.0, 359.0}, {353.5, 344.0, 348.0}, {352.3, 355.7, 355.7}, {358.0, 358.5, 356.0}},
			"B":  {{399.0, 399.0, 409.0}, {413.5, 423.0, 413.5}, {420.3, 424.3, 428.0}, {427.0, 420.5, 418.2}},
		}[arm][r.Plan.Rate*thinning/1000-1][trial]
		r.Charge(func(results.Request) time.Duration { return time.Duration(math.Round(micros * 1000)) })
	case "reload":
		median := map[string][3]int{"A": {1590, 1600, 1580}, "B": {1680, 1660, 1670}}[arm][trial]
		r.Each(0, r.Plan.Length, func(q *results.Request) { q.Total = time.Duration(median-450)*time.Microsecond + studytest.Late })
	}
}

// originalMemory plants RSS, in KiB, for two workers.
func originalMemory(r *studytest.Run) {
	type rss struct{ master, coldWorker, worker, reloadedMaster int64 }
	arm := rss{2076, 11008, 14340, 6144}
	if r.Plan.Arms[0] == "B" {
		arm = rss{2355, 11162, 14950, 6349}
	}
	steps := r.Record.Steps
	for i := range r.Samples {
		s := &r.Samples[i]
		master, total := arm.master, arm.master+2*arm.worker
		switch after := func(step int) bool { return step < len(steps) && s.At > steps[step].Start }; {
		case r.Plan.Rate == 0 || s.At == 0:
			// The health check has warmed one worker.
			total = arm.master + arm.coldWorker + arm.worker
		case r.Plan.Experiment == "reload" && after(0):
			master, total = arm.reloadedMaster, arm.reloadedMaster+2*arm.worker
		case r.Plan.Experiment != "swap" || !after(0):
		case after(2) && s.Masters > 1:
			master, total = 8100+7800, 74488
		case after(2):
			master, total = 7800, 36472
		case s.Masters > 1:
			master, total = 2076+8032, 68996
		default:
			master, total = 8032, 37968
		}
		s.Workers, s.MasterRSS, s.WorkerRSS = 2*s.Masters, master<<10, (total-master)<<10
	}
}

func TestFullDoesNotDifferOnThePublishedStudysOwnRecords(t *testing.T) {
	t.Parallel()
	study := studytest.Builtin(t, "full", scenarios.Options{RateScale: 1.0 / thinning})
	study.Plan.RateScale, study.Lab.Target.InstanceType = 1, "c7g.large"
	s := derive(t, study, originalTimes, originalMemory)
	for i := range s.Builds {
		b := &s.Builds[i]
		b.Seconds, b.Footprint = 121.9, results.Footprint{StrippedBytes: 7646488}
		if b.Name == "ossl30" {
			b.Seconds, b.Footprint = 20.1, results.Footprint{StrippedBytes: 1200408, Libraries: []results.File{{Bytes: 5400656}}}
		}
	}
	Add(s)

	notComparable := []string{
		"Median request, A", "Median request, B", "Median request from A to B",
		"Idle RSS, A", "Idle RSS, B", "Idle RSS from A to B", "RSS growth in the soak, A", "RSS growth in the soak, B",
	}
	for _, c := range s.Claims {
		if slices.Contains(notComparable, c.Finding) {
			if c.Judgement != summary.NotMeasured || c.Measured == "" || !strings.HasPrefix(c.Note, "Not comparable: the published") {
				t.Errorf("want our figure, and why it is not comparable: %+v", c)
			}
		} else if c.Judgement != summary.Reproduced || c.OutsideInterval {
			t.Errorf("want it reproduced: %+v", c)
		}
	}
	// No tolerance is needed to bridge two definitions.
	for _, f := range study.Matrix.Published.Findings {
		if e := estimateOf(s, f); f.NotComparable == "" && math.Abs(e.value-f.Value) > f.Tolerance/10 {
			t.Errorf("%s: %v here, and %v published", f.Name, e.value, f.Value)
		}
	}
}
