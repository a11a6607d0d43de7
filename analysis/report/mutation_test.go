package report_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/analysis/internal/studytest"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

// In the experiment change, USR2 comes at 1 s and WINCH at 2 s, and B alone serves until
// the rollback at 3 s. The second swap begins at 5 s and ends at 7 s, and the run at 9 s.
const soundRehearsal = `builds:
  old: {nginx: 1.26.3, openssl: 3.0.20}
  new: {nginx: 1.26.3, openssl: 3.5.7}
arms:
  A: {build: old, groups: [X25519, P-256], protocols: [TLSv1.2, TLSv1.3]}
  B: {build: new, groups: [X25519MLKEM768, X25519, P-256], protocols: [TLSv1.2, TLSv1.3]}
experiments:
  - name: change
    arms: A
    rates: 50
    trim: {start: 500ms}
    steps:
      - wait: 1s
      - swap: {to: B, overlap: 1s, keep_old: true}
      - wait: 1s
      - rollback: {overlap: 1s}
      - wait: 1s
      - swap: {to: B, overlap: 1s, hold: 1s}
      - wait: 2s
  - {name: control, arms: A, rates: 20, steps: [{wait: 1s}, restart, {wait: 1s}], expect: {errors: some}}
  - {name: cpu, arms: [A, B], rates: 40, interleave: {rounds: 10}}
decision: {from: A, to: B, peak_rate: 100, cores: 2, headroom: 90%, own_certificate: true}
`

const changeRun = "change-A-50-1"

// harm is one thing wrong in the records of a study. One field is set.
type harm struct {
	// matrix has pairs of old and new text.
	matrix  []string
	options scenarios.Options
	study   func(*results.Study)
	run     edit
	folder  func(t *testing.T, dir string)
}

func (h harm) plant(t *testing.T) string {
	t.Helper()
	study, edits := studytest.Matrix(t, strings.NewReplacer(h.matrix...).Replace(soundRehearsal), h.options), []edit{}
	if h.study != nil {
		h.study(study)
	}
	if h.run != nil {
		edits = append(edits, h.run)
	}
	dir := studytest.Write(t, study, edits...)
	if h.folder != nil {
		h.folder(t, dir)
	}
	return dir
}

func inExperiment(name string, change edit) harm {
	return harm{run: func(r *studytest.Run) {
		if r.Plan.Experiment == name {
			change(r)
		}
	}}
}

func inChange(change edit) harm { return inExperiment("change", change) }

func inStep(i int, change func(*results.Step)) harm {
	return inChange(func(r *studytest.Run) { change(&r.Record.Steps[i]) })
}

// inRequests changes the requests of the change that are due in [from, to), and has the access log agree.
func inRequests(from, to time.Duration, change func(*results.Request)) harm {
	return inChange(func(r *studytest.Run) { r.Each(from, to, change) })
}

func inSurvey(got string, clients ...string) harm {
	return harm{study: func(s *results.Study) { studytest.Answer(s, "B", got, clients...) }}
}

func inAttempt(d results.Discarded) harm {
	d.Run = changeRun
	return harm{study: func(s *results.Study) { s.Discarded = []results.Discarded{d} }}
}

func deleted(path string) harm {
	return harm{folder: func(t *testing.T, dir string) { must(t, os.RemoveAll(filepath.Join(dir, path))) }}
}

func eachCosting(cpu time.Duration) edit {
	return func(r *studytest.Run) { r.Charge(func(results.Request) time.Duration { return cpu }) }
}

type judgedChecks struct {
	Decision string
	Checks   []judgedCheck `json:"decision_checks"`
}

type judgedCheck struct{ Name, Result string }

func judgeHarm(t *testing.T, h harm) judgedChecks {
	t.Helper()
	a := analyse(t, h.plant(t))
	got := decode[judgedChecks](t, read(t, a.dir, "summary.json"))
	equal(t, "the exit status", a.exit, map[string]int{"go": 0, "no-go": 1, "undecided": 3}[got.Decision])
	return got
}

// harms has each kind under the check that must catch it, and how that check must come out.
func harms() map[judgedCheck]map[string]harm {
	const first, rollback, last = 0, 1, 2
	return map[judgedCheck]map[string]harm{
		{"change", "failed"}: {
			"the swap is refused":            inStep(first, func(s *results.Step) { s.Outcome = scenarios.Refused }),
			"the old master never exits":     inStep(last, func(s *results.Step) { s.Outcome = scenarios.Failed }),
			"the old binary still serves":    inStep(last, func(s *results.Step) { s.Serving.Build = "old" }),
			"the old config still serves":    inStep(last, func(s *results.Step) { s.Serving.Config = "A" }),
			"the files on disk cannot start": inStep(last, func(s *results.Step) { s.Startable = false }),
		},
		{"change", "unknown"}: {
			"the last step is never made":     inChange(func(r *studytest.Run) { r.Record.Steps = r.Record.Steps[:last] }),
			"the last step outlasts the load": inStep(last, func(s *results.Step) { s.End = time.Minute }),
		},
		{"rollback", "failed"}: {
			"the rollback is refused":    inStep(rollback, func(s *results.Step) { s.Outcome = scenarios.Refused }),
			"the new master outlives it": inStep(rollback, func(s *results.Step) { s.MasterBuild = "new" }),
			"nothing serves after it":    inStep(rollback, func(s *results.Step) { s.Serving = nil }),
			"it leaves the new config":   inStep(rollback, func(s *results.Step) { s.Startable = false }),
		},
		{"clients", "failed"}: {
			"classical clients are locked out": inSurvey("refused", "classical"),
			"TLS 1.2 is locked out":            inSurvey("refused", "tls1.2"),
			"a split ClientHello is refused":   inSurvey("refused", "split-hello"),
		},
		{"clients", "unknown"}: {
			"a client hangs in the survey": inSurvey("unknown", "nist-only"),
		},
		{"post_quantum", "failed"}: {
			"the browser stays classical": inSurvey("X25519", "pq-browser"),
			"one answer is classical":     inRequests(8*sec, 8*sec+1, func(q *results.Request) { q.Group = "X25519" }),
		},
		{"post_quantum", "unknown"}: {
			"the new workers answer nothing": inRequests(0, time.Hour, func(q *results.Request) { q.WorkerPID, q.Group = 100, "X25519" }),
			"the server logs another group":  inChange(func(r *studytest.Run) { r.Log[len(r.Log)-1].Group = "X25519" }),
		},
		{"errors", "failed"}: {
			"one reset at QUIT":        inChange(func(r *studytest.Run) { r.Fail(7*sec, 7*sec+1, results.ErrReset) }),
			"an error in trimmed time": inChange(failing(results.ErrHTTP)),
			"an error in a warm-up":    inExperiment("cpu", failing(results.ErrTLS)),
		},
		{"errors", "unknown"}: {
			"errors in a discarded attempt":         inAttempt(results.Discarded{Requests: 300, Errors: 118, Complete: new(true)}),
			"a discarded attempt's counts are lost": inAttempt(results.Discarded{Complete: new(false)}),
			"the generator sheds requests":          inChange(overloaded),
			"rows are missing":                      inChange(func(r *studytest.Run) { r.Requests = slices.Delete(r.Requests, 100, 110); r.Relog() }),
		},
		{"stall", "failed"}: {
			"every worker pauses": inRequests(2*sec, 3500*time.Millisecond, func(q *results.Request) { q.Total = 3500*time.Millisecond - q.Due }),
		},
		{"latency", "failed"}: {
			"a quarter of the sockets are stranded": inRequests(2*sec, 3*sec, func(q *results.Request) {
				if q.Due%(4*sec/50) == 0 {
					q.Total = 3 * sec
				}
			}),
			"one slow answer in trimmed time": inChange(taking(2*sec, 0, 1)),
		},
		{"latency", "unknown"}: {
			"a long wait in a discarded attempt": inAttempt(results.Discarded{Requests: 300, Slowest: 3 * sec, Complete: new(true)}),
		},
		{"evidence", "unknown"}: {
			"the last signal comes as the load ends": inChange(func(r *studytest.Run) { r.Events[len(r.Events)-1].At = 8900 * time.Millisecond }),
			"a step's signals are not on record": inChange(func(r *studytest.Run) {
				r.Events = slices.DeleteFunc(r.Events, func(e results.Event) bool { return e.Step == last+1 })
			}),
			"no swap runs to its end": {matrix: []string{"hold: 1s", "keep_old: true"}},
			"the load is too light":   {matrix: []string{"rates: 50", "rates: 5"}},
		},
		{"headroom", "failed"}: {
			"the hybrid is too dear":             inExperiment("cpu", eachCosting(10*time.Millisecond)),
			"the classical fallback is too dear": inExperiment("headroom", eachCosting(10*time.Millisecond)),
		},
		{"runs", "failed"}: {
			"a worker crashes":                   inChange(fault(results.BlameServer)),
			"one crashes in a discarded attempt": inAttempt(results.Discarded{ServerFaults: []string{"worker 7 exited"}, Complete: new(true)}),
		},
		{"runs", "unknown"}: {
			"the server is saturated":      inChange(saturate),
			"the generator is late":        inChange(lateBy(5*time.Millisecond, time.Hour)),
			"a run is deleted":             deleted("runs/" + changeRun),
			"a run's requests are deleted": deleted("runs/" + changeRun + "/" + results.RequestsFile),
		},
		{"control", "unknown"}: {
			"the control sees no outage": inExperiment("control", unnoticedRestart),
		},
		{"study", "unknown"}: {
			"it is unfinished": {study: func(s *results.Study) { s.Finished = time.Time{} }},
			"it is scaled":     {options: scenarios.Options{RateScale: 2}},
		},
	}
}

func TestNoHarmInASoundRehearsalGetsAGo(t *testing.T) {
	sound, all := judgeHarm(t, harm{}), harms()
	if sound.Decision != "go" {
		t.Fatalf("the sound study gets %+v", sound)
	}
	for _, c := range sound.Checks {
		if len(all[judgedCheck{c.Name, "failed"}])+len(all[judgedCheck{c.Name, "unknown"}]) == 0 {
			t.Errorf("no harm is planted for the check %s", c.Name)
		}
	}
	for want, kinds := range all {
		for name, h := range kinds {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				if got := judgeHarm(t, h); got.Decision == "go" || !slices.Contains(got.Checks, want) {
					t.Errorf("got %+v, want no go, and %+v", got, want)
				}
			})
		}
	}
}
