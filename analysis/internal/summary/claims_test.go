package summary

import (
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/analysis/internal/measure"
	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

func derive(t *testing.T, study *results.Study, edits ...func(*studytest.Run)) *Summary {
	t.Helper()
	dir := studytest.Write(t, study, edits...)
	stored, err := results.ReadStudy(dir)
	if err != nil {
		t.Fatal(err)
	}
	s, err := Derive(t.Context(), dir, stored)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func wantClaim(t *testing.T, s *Summary, finding, judgement, text string) {
	t.Helper()
	i := slices.IndexFunc(s.Claims, func(c Claim) bool { return c.Finding == finding })
	if i < 0 {
		t.Fatalf("no claim %q", finding)
	}
	if c := s.Claims[i]; c.Judgement != judgement || !strings.Contains(c.Measured+" "+c.Note, text) {
		t.Errorf("got %+v, want %s with %q", c, judgement, text)
	}
}

const (
	mlkem    = "CPU of adding ML-KEM, in percent"
	cpuOfB   = "CPU for a handshake, B"
	naive    = "Naive rollbacks refused, with the new build still serving"
	swapLoss = "Errors over swaps and late rollbacks"
)

// costing plants B's CPU against 352 µs for Bc, with the trials that far apart.
func costing(b, scatter float64) func(*studytest.Run) {
	return func(r *studytest.Run) {
		micros := map[string]float64{"A": 429, "Bc": 352, "B": b}[r.Plan.Arms[0]] * (1 + scatter*float64(r.Plan.Trial-2))
		r.Charge(func(results.Request) time.Duration { return time.Duration(micros * 1000) })
	}
}

// smallLadder is unscaled, on the published instance type.
func smallLadder(t *testing.T, trials int) *results.Study {
	t.Helper()
	study := studytest.Builtin(t, "full", scenarios.Options{Only: []string{"ladder"}, RateScale: 0.002})
	study.Plan.Runs = slices.DeleteFunc(study.Plan.Runs, func(r scenarios.Run) bool { return r.Rate > 2 || r.Trial > trials })
	study.Plan.RateScale, study.Lab.Target.InstanceType = 1, "c7g.large"
	return study
}

func TestAClaimIsJudgedByItsWholeInterval(t *testing.T) {
	s := derive(t, smallLadder(t, 3), costing(419, 0.005))
	wantClaim(t, s, mlkem, Reproduced, "+19%")
	wantClaim(t, s, "CPU of adding ML-KEM, in µs", Reproduced, "+67 µs")
	wantClaim(t, s, cpuOfB, Reproduced, "419 µs")
	wantClaim(t, s, "Implied ceiling on 2 cores, B", Reproduced, "4773/s")
	wantClaim(t, s, naive, NotMeasured, "no sound figure")

	s = derive(t, smallLadder(t, 3), costing(528, 0.005))
	wantClaim(t, s, mlkem, Differs, "+50%")
	wantClaim(t, s, cpuOfB, Differs, "528 µs")
	if s.Verdict != verdict.Pass {
		t.Errorf("a claim that differs made the verdict %s", s.Verdict)
	}
	wantClaim(t, derive(t, smallLadder(t, 3), costing(419, 0.1)), mlkem, NotMeasured, "Too wide to tell")
	wantClaim(t, derive(t, smallLadder(t, 1), costing(419, 0)), mlkem, NotMeasured, "Too few trials")
}

func TestOnlyLikeIsJudgedAgainstLike(t *testing.T) {
	for _, c := range []struct {
		change                     func(*results.Study)
		relative, note, difference string
	}{
		{func(s *results.Study) { s.Lab.Target.InstanceType = "c7i.large" }, Reproduced, "not a c7g.large", "Target: c7i.large here"},
		{func(s *results.Study) { s.Plan.TimeScale = 0.5 }, Reproduced, "scaled", "time ×0.5"},
		{func(s *results.Study) { s.Matrix.Arms[2].Certificate = "rsa-2048" }, NotMeasured, "arm B is not configured", "Arm B"},
	} {
		study := smallLadder(t, 3)
		c.change(study)
		s := derive(t, study, costing(419, 0.005))
		wantClaim(t, s, cpuOfB, NotMeasured, c.note)
		wantClaim(t, s, mlkem, c.relative, "+19%")
		if all := strings.Join(s.Differences, "\n"); !strings.Contains(all, c.difference) {
			t.Errorf("no %q in:\n%s", c.difference, all)
		}
	}
}

func TestAnInterleavedDeltaIsJudgedOverRounds(t *testing.T) {
	study := studytest.Builtin(t, "quick", scenarios.Options{Only: []string{"cpu"}, RateScale: 0.1})
	s := derive(t, study, func(r *studytest.Run) {
		r.Charge(func(q results.Request) time.Duration {
			return time.Duration(map[string]int{"A": 500, "Bc": 350, "B": 420, "B2": 420}[r.Arm(q)]) * time.Microsecond
		})
	})
	wantClaim(t, s, mlkem, Reproduced, "+20%")
	wantClaim(t, s, "Net CPU from A to B", Differs, "-16%")
	level := s.estimate(scenarios.Finding{Metric: scenarios.MetricCPU, Experiments: []string{"cpu"}, Arms: []string{"B"}})
	if math.Abs(level.value-420) > 1 || level.doubt != "" {
		t.Errorf("the level of B is %v (%s), want 420", level.value, level.doubt)
	}
}

func TestOneSlowSignalIsNotHiddenByTheOthers(t *testing.T) {
	const finding = "p99 in a signal's window above quiet time, swaps"
	study := studytest.Builtin(t, "full", scenarios.Options{Only: []string{"swap"}, RateScale: 0.01})
	study.Plan.RateScale, study.Lab.Target.InstanceType = 1, "c7g.large"
	wantClaim(t, derive(t, study), finding, Reproduced, "0 ms (")
	wantClaim(t, derive(t, study, func(r *studytest.Run) {
		for _, event := range r.Events {
			if event.Signal == "WINCH" {
				r.Each(event.At, event.At+time.Second, func(q *results.Request) { q.Total += 500 * time.Microsecond })
			}
		}
	}), finding, Differs, "0.5 ms")
}

func swapStudy(t *testing.T, only ...string) *results.Study {
	t.Helper()
	return studytest.Builtin(t, "quick", scenarios.Options{Only: only, RateScale: 0.2})
}

// outage plants errors just after the first USR2 of the experiment swap.
func outage(class results.ErrorClass) func(*studytest.Run) {
	return func(r *studytest.Run) {
		if r.Plan.Experiment == "swap" {
			r.Fail(2*time.Second, 2500*time.Millisecond, class)
		}
	}
}

func TestNoErrorsCountsOnlyWhereErrorsCouldBeSeen(t *testing.T) {
	s := derive(t, swapStudy(t, "swap", "control"))
	wantClaim(t, s, swapLoss, Reproduced, "3 steps")
	wantClaim(t, s, naive, Reproduced, "1 of 1")
	wantClaim(t, s, "Post-quantum share between USR2 and WINCH", Reproduced, "50%")
	wantClaim(t, derive(t, swapStudy(t, "swap")), swapLoss, NotMeasured, "no control passed")
	wantClaim(t, derive(t, swapStudy(t, "swap", "control"), outage(results.ErrReset)), swapLoss, Differs, "30 (")
	s = derive(t, swapStudy(t, "swap", "control"), outage(results.ErrOverload))
	wantClaim(t, s, swapLoss, NotMeasured, "no sound figure")
	wantClaim(t, s, naive, NotMeasured, "no sound figure")
}

func TestAWarmUpIsToldFromALeak(t *testing.T) {
	jitter := func(second int64) int64 { return second * 7919 % 13 * 4096 }
	for _, c := range []struct {
		name, length string
		extra        func(second int64) int64
		want         measure.Trend
	}{
		{"constant", "600s", func(int64) int64 { return 0 }, measure.Flat},
		{"jitter", "600s", jitter, measure.Flat},
		{"warm-up", "600s", func(s int64) int64 { return 5000*min(s, 250) + jitter(s) }, measure.WarmUp},
		{"leak", "600s", func(s int64) int64 { return 600*s + jitter(s) }, measure.Growth},
		{"leak in steps", "600s", func(s int64) int64 { return s / 230 * 135_168 }, measure.Growth},
		{"leak after a warm-up", "600s", func(s int64) int64 { return 50_000*min(s, 30) + 600*s }, measure.Growth},
		{"brief leak", "200s", func(s int64) int64 { return 600 * s }, measure.TooShort},
	} {
		s := derive(t, studytest.Experiments(t, `[{name: e, arms: [A], rates: [1], duration: `+c.length+`}]`), func(r *studytest.Run) {
			for i, sample := range r.Samples {
				r.Samples[i].WorkerRSS += c.extra(int64(sample.At / time.Second))
			}
		})
		if got := s.Runs[0].Memory.Trend; got != c.want {
			t.Errorf("%s: got %s, want %s", c.name, got, c.want)
		}
	}
}
