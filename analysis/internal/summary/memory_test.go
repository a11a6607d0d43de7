package summary

import (
	"testing"
	"time"

	"github.com/pqlab/pqlab/analysis/internal/measure"
	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/results"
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
