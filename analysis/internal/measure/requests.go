package measure

import (
	"context"
	"sort"
	"time"

	"github.com/pqlab/pqlab/analysis/internal/stats"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

// cancelEvery is the number of rows between looks at the context.
const cancelEvery = 1 << 14

// tally folds a run's requests into its figures, one at a time.
type tally struct {
	run *Run
	// span is the trimmed span as planned, and sampled as the samples caught it.
	span, sampled interval

	latency, quiet, late stats.Histogram
	windows              []stats.Histogram
	// phases[i] ends at signal i; the last one ends with the run.
	phases      []Share
	postQuantum map[string]bool

	// served counts the answers that were completed within sampled.
	served  int
	slowest time.Duration
	// timeouts covers every request that timed out.
	timeouts *interval
}

func newTally(r *Run, span, sampled interval) *tally {
	return &tally{
		run: r, span: span, sampled: sampled,
		windows:     make([]stats.Histogram, len(r.Windows)),
		phases:      make([]Share, len(r.Windows)+1),
		postQuantum: map[string]bool{},
	}
}

func (t *tally) scan(ctx context.Context, runDir string) error {
	r := t.run
	err := results.ScanRequests(runDir, func(q *results.Request) error {
		t.add(q)
		if r.Requests%cancelEvery == 0 {
			return ctx.Err()
		}
		return nil
	})
	if err != nil {
		return err
	}
	r.P50, r.P99 = t.latency.Micros(50), t.latency.Micros(99)
	if r.Errors < r.Requests {
		r.Max = new(micros(t.slowest))
	}
	r.QuietP99 = t.quiet.Micros(99)
	r.LateP50, r.LateP99 = t.late.Micros(50), t.late.Micros(99)
	for i := range r.Windows {
		w := &r.Windows[i]
		w.P99, w.Before, w.After = t.windows[i].Micros(99), t.phases[i], t.phases[i+1]
	}
	for answer, n := range r.Evidence.Answers {
		r.Groups[answer.Group] += n
	}
	return nil
}

func (t *tally) add(q *results.Request) {
	r := t.run
	r.Requests++
	if q.Retried {
		r.Retried++
	}
	if q.Resumed && !q.Reused {
		r.Resumed++
	}
	quiet := t.addToWindows(q)
	inSpan := t.span.holds(q.Due)
	if inSpan {
		t.late.Add(q.Late)
	}
	if q.Error != "" {
		t.addError(q)
		return
	}
	r.Evidence.Answers[Answer{q.WorkerPID, q.Group}]++
	t.slowest = max(t.slowest, q.Total)
	if first := r.Requests-r.Errors == 1; first || q.Total < r.Evidence.Fastest {
		r.Evidence.Fastest = q.Total
	}
	if t.sampled.holds(q.Due + q.Total) {
		t.served++
	}
	if inSpan {
		t.latency.Add(q.Total)
		if quiet {
			t.quiet.Add(q.Total)
		}
	}
}

func (t *tally) addError(q *results.Request) {
	t.run.Errors++
	t.run.ErrorClasses[q.Error]++
	if windows := t.run.Windows; len(windows) > 0 && q.Due+q.Total >= windows[0].At {
		t.run.Evidence.SignalledErrors[q.Error]++
	}
	if q.Error != results.ErrTimeout {
		return
	}
	if t.timeouts == nil {
		t.timeouts = &interval{from: q.Due}
	}
	t.timeouts.to = max(t.timeouts.to, q.Due+q.Total)
}

// addToWindows counts q in its phase and in every window during which it was
// in flight, since a signal also hits requests that began before it. It
// reports whether there was no such window.
func (t *tally) addToWindows(q *results.Request) (quiet bool) {
	windows := t.run.Windows
	if len(windows) == 0 {
		return true
	}
	share := t.share(q)
	phase := sort.Search(len(windows), func(i int) bool { return windows[i].At > q.Due+q.Total })
	if phase == 0 || q.Due >= t.settled(phase-1) {
		t.phases[phase].Add(share)
	}

	quiet = true
	for i := phase - 1; i >= 0 && windows[i].At+t.run.Plan.Window > q.Due; i-- {
		quiet = false
		w := &windows[i]
		w.Requests++
		w.In.Add(share)
		if q.Error != "" {
			w.Errors++
		} else {
			t.windows[i].Add(q.Total)
		}
	}
	return quiet
}

// settled is when the phase after signal i begins to count. A request in flight
// at a signal may be answered by the workers of either side, and after a step's
// last signal the dismissed ones may take requests until the step ends.
func (t *tally) settled(i int) time.Duration {
	windows := t.run.Windows
	w := windows[i]
	if i+1 < len(windows) && windows[i+1].Step == w.Step {
		return w.At
	}
	return max(w.At, t.run.Steps[w.Step-1].End)
}

func (t *tally) share(q *results.Request) Share {
	if q.Error != "" {
		return Share{}
	}
	pq, known := t.postQuantum[q.Group]
	if !known {
		pq = scenarios.PostQuantum(q.Group)
		t.postQuantum[q.Group] = pq
	}
	if pq {
		return Share{PostQuantum: 1, Answered: 1}
	}
	return Share{Answered: 1}
}
