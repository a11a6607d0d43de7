// Package summary measures and judges every run of a study and draws the
// figures that span runs. A Summary's JSON form is summary.json.
//
// A run is conclusive if it passed or failed. A ladder is the steady runs of
// one experiment, and a rung the trials of one arm at one rate.
package summary

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/pqlab/pqlab/analysis/internal/measure"
	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

// maxParallel bounds memory on machines with many CPUs.
const maxParallel = 8

// Summary is all that the analysis derives from one study.
type Summary struct {
	Format  int             `json:"format"`
	Verdict verdict.Verdict `json:"verdict"`
	Rehearsal
	// Reasons concern the study as a whole; each run has its own.
	Reasons   []string        `json:"reasons"`
	Finished  bool            `json:"finished"`
	Matrix    string          `json:"matrix"`
	Scaled    bool            `json:"scaled"`
	TimeScale float64         `json:"time_scale"`
	RateScale float64         `json:"rate_scale"`
	Findings  []string        `json:"findings"`
	Warnings  []string        `json:"warnings"`
	Builds    []results.Build `json:"builds"`
	// Retries is the sum over the planned runs.
	Retries int `json:"retries"`
	// Runs are in the matrix's order, not the shuffled order they were made in.
	// An interleaved run is there once for each arm.
	Runs        []Run         `json:"runs"`
	Unsupported []Unsupported `json:"unsupported"`
	Courses     []Course      `json:"pq_share"`
	Ladders     []Ladder      `json:"ladders"`
	Comparisons []Comparison  `json:"comparisons"`
	Ceilings    []Ceiling     `json:"ceilings"`
	// Source names the published study that the first Claims are from, and Differences
	// says how this one departs from its set-up. Both are empty if the matrix names
	// none. The matrix's own claims follow.
	Source      string    `json:"published_source"`
	Differences []string  `json:"differences"`
	Claims      []Claim   `json:"claims"`
	Runbook     []Section `json:"runbook"`
	// Package topic fills in Wire, Measurements and Topics.
	Wire         []Wire        `json:"wire"`
	Measurements []Measurement `json:"measurements"`
	Topics       []Topic       `json:"-"`

	Study *results.Study `json:"-"`
}

// Run is a run's figures and its verdict.
type Run struct {
	*measure.Run
	verdict.Judgement
	// Retries is how often the run was begun again after an attempt that left no result.
	Retries int `json:"retries"`
}

// Conclusive reports whether the run passed or failed.
func (r Run) Conclusive() bool { return r.Verdict != verdict.Inconclusive }

// Derive analyses study, whose folder is dir. Nothing in the result depends on
// where that folder is. The only error is the context's.
func Derive(ctx context.Context, dir string, study *results.Study) (*Summary, error) {
	s := &Summary{
		Format: results.Format, Matrix: study.Matrix.Name, Study: study,
		Scaled: study.Plan.Scaled(), TimeScale: study.Plan.TimeScale, RateScale: study.Plan.RateScale,
		Warnings: append([]string{}, study.Lab.Warnings...),
		Builds:   []results.Build{},
		Reasons:  []string{}, Finished: !study.Finished.IsZero(),
		Courses: []Course{}, Ladders: []Ladder{}, Comparisons: []Comparison{}, Ceilings: []Ceiling{}, Wire: []Wire{},
		Measurements: []Measurement{},
	}
	rows := make([][]Run, len(study.Plan.Runs))
	var group errgroup.Group
	group.SetLimit(min(runtime.GOMAXPROCS(0), maxParallel))
	for i, plan := range study.Plan.Runs {
		group.Go(func() error {
			if ctx.Err() == nil {
				for _, r := range measure.Read(ctx, dir, study, plan) {
					r.Evidence.Unreadable = relative(r.Evidence.Unreadable, dir)
					rows[i] = append(rows[i], Run{Run: r, Judgement: verdict.Judge(r)})
				}
			}
			return ctx.Err()
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	s.Runs = append([]Run{}, slices.Concat(rows...)...)
	s.sortRuns()
	s.rewordHAProxySteps()
	s.Unsupported = s.unsupported()
	s.readBuilds(dir)
	s.collectWarnings()
	s.countRetries()
	s.noteRenewals()
	for _, experiment := range study.Matrix.Experiments {
		s.addLadders(experiment)
	}
	s.Comparisons = slices.DeleteFunc(s.Comparisons, func(c Comparison) bool {
		return slices.ContainsFunc(s.Unsupported, func(u Unsupported) bool { return u.Arm == c.From || u.Arm == c.To })
	})
	s.addCeilings()
	s.addCourses()
	s.judge()
	s.Findings = s.findings()
	if published := study.Matrix.Published; published != nil {
		s.Source = published.Source
	}
	s.Differences, s.Claims, s.Runbook = s.differences(), s.claims(), s.runbook()
	return s, nil
}

func (s *Summary) judge() {
	if !s.Finished {
		s.Reasons = append(s.Reasons, "it did not finish; resume it with --out and this folder")
	}
	if len(s.Runs) == 0 && len(s.Unsupported) > 0 {
		s.Reasons = append(s.Reasons, "no arm is supported by its build, so nothing was measured; the unsupported table says why")
	} else if len(s.Runs) == 0 {
		s.Reasons = append(s.Reasons, "its plan has no runs")
	}
	s.judgeControls()
	var verdicts []verdict.Verdict
	if len(s.Reasons) > 0 {
		verdicts = append(verdicts, verdict.Inconclusive)
	}
	for _, r := range s.Runs {
		verdicts = append(verdicts, r.Verdict)
	}
	s.Verdict = verdict.Worst(verdicts)
}

// relative takes the study's folder, an absolute path, out of a message.
func relative(message, dir string) string {
	return strings.ReplaceAll(message, dir+string(filepath.Separator), "")
}

func (s *Summary) sortRuns() {
	rank := map[[2]string]int{}
	for _, experiment := range s.Study.Matrix.Experiments {
		for _, arm := range experiment.Arms {
			rank[[2]string{experiment.Name, arm}] = len(rank)
		}
	}
	slices.SortStableFunc(s.Runs, func(a, b Run) int {
		return cmp.Or(
			cmp.Compare(rank[[2]string{a.Experiment, a.Arm}], rank[[2]string{b.Experiment, b.Arm}]),
			cmp.Compare(a.Rate, b.Rate), cmp.Compare(a.Trial, b.Trial))
	})
}

func (s *Summary) readBuilds(dir string) {
	for _, planned := range s.Study.Plan.Builds(&s.Study.Matrix) {
		build, err := results.ReadBuild(dir, planned.Name)
		if err != nil {
			s.Warnings = append(s.Warnings, fmt.Sprintf("build %s has no usable record: %s", planned.Name, relative(err.Error(), dir)))
			continue
		}
		s.Builds = append(s.Builds, *build)
		for _, note := range build.Notes {
			s.Warnings = append(s.Warnings, fmt.Sprintf("build %s: %s", build.Name, note))
		}
	}
}

func (s *Summary) collectWarnings() {
	if slices.ContainsFunc(s.Runs, isLive) && !slices.ContainsFunc(s.Runs, func(r Run) bool { return r.Control() }) {
		s.Warnings = append(s.Warnings, "no run is a control, so this study does not show that the instrument can see an outage")
	}
	var all []string
	runs := Whole(s.Runs)
	for _, rows := range runs {
		var own []string
		for _, r := range rows {
			own = append(own, r.Warnings...)
		}
		slices.Sort(own)
		all = append(all, slices.Compact(own)...)
	}
	for _, same := range Fold(all, func(w string) string { return w }) {
		s.Warnings = append(s.Warnings, fmt.Sprintf("in %d of %s, %s", len(same), table.Count(len(runs), "run"), same[0]))
	}
}

// Whole brings together the arms of each interleaved run. Any other run stands alone.
func Whole(runs []Run) [][]Run { return Fold(runs, func(r Run) string { return r.ID }) }

// Build is the record of the named build, or nil if it has no usable one.
func (s *Summary) Build(name string) *results.Build {
	if i := slices.IndexFunc(s.Builds, func(b results.Build) bool { return b.Name == name }); i >= 0 {
		return &s.Builds[i]
	}
	return nil
}

// buildOf is the record of an arm's build, or nil.
func (s *Summary) buildOf(name string) *results.Build {
	arm, _ := s.Study.Matrix.Arm(name)
	return s.Build(arm.Build)
}

// Where lists the runs for which keep is true.
func (s *Summary) Where(keep func(Run) bool) []Run {
	return slices.DeleteFunc(slices.Clone(s.Runs), func(r Run) bool { return !keep(r) })
}

// Soaks lists the steady runs that are long enough for a slope and, unless they
// are part of a sweep of rates, the longest in any case.
func (s *Summary) Soaks() []Run {
	oneRate := map[string]bool{}
	for _, experiment := range s.Study.Matrix.Experiments {
		oneRate[experiment.Name] = len(experiment.Rates) == 1
	}
	var longest float64
	unbroken := func(r Run) bool { return r.Steady() && !r.Interleaved() }
	for _, r := range s.Where(unbroken) {
		longest = max(longest, r.Seconds)
	}
	return s.Where(func(r Run) bool {
		return unbroken(r) && r.Memory != nil && (r.Memory.RSSSlope != nil || r.Seconds == longest && oneRate[r.Experiment])
	})
}

// Fold groups the items that have the same key, in order of first appearance.
func Fold[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	index := map[K]int{}
	for _, item := range items {
		k := key(item)
		i, seen := index[k]
		if !seen {
			i, index[k] = len(groups), len(groups)
			groups = append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

// Swaps reports whether r's plan has a swap.
func (r Run) Swaps() bool {
	return slices.ContainsFunc(r.Plan.Steps, func(s scenarios.Step) bool { return s.Kind == scenarios.Swap })
}

// LibraryBytes is the size of the shared TLS libraries that b loads.
func LibraryBytes(b results.Build) (bytes int64) {
	for _, library := range b.Footprint.Libraries {
		bytes += library.Bytes
	}
	return bytes
}
