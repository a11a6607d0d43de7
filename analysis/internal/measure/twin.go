package measure

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios/catalog"
)

// mostScriptBytes bounds the memory that change.sh and change.patch each take.
const mostScriptBytes = 16 << 20

// Twin is the record of a rehearsal on a twin, with the figures drawn from it.
type Twin struct {
	*results.Twin
	// Script and Patch are nil if the run has no such file.
	Script, Patch []byte
	// Needed has the steps of a whole rehearsal. Loads has an entry for each, which is nil without load.
	Needed []results.NeededStep
	Loads  []*TwinLoad
	// Baselines has what each target got before the change.
	Baselines []Baseline
	// Stray counts the requests that belong to no step's load.
	Stray int
	// AllowedErrors is the decision's limit.
	AllowedErrors int
	Costs         []TwinCost
}

// readTwin gives r the figures of the loads between the baseline and the control.
func (src source) readTwin(ctx context.Context, r *Run) (err error) {
	for _, name := range []string{results.TwinFile, results.RequestsFile} {
		if !src.has(name) {
			return fmt.Errorf("it has no %s", name)
		}
	}
	t := &Twin{AllowedErrors: src.study.Matrix.Decision.Errors}
	if t.Twin, err = results.ReadTwin(src.dir); err != nil {
		return err
	}
	if t.Script, err = src.optional(results.ScriptFile); err != nil {
		return err
	}
	if t.Patch, err = src.optional(results.PatchFile); err != nil {
		return err
	}
	t.Needed, t.Costs = t.Method.Steps(), twinCosts(t.CPU)
	if err := t.readLoads(ctx, src.dir); err != nil {
		return err
	}
	r.Twin, r.Server = t, catalog.ServerNamed(t.Server)
	if n := len(t.Steps); n > 0 {
		r.Seconds = t.Steps[n-1].End.Round(time.Millisecond).Seconds()
	}
	for _, i := range t.Judged() {
		if load := t.Loads[i]; load != nil {
			r.addTwinLoad(load)
		}
	}
	return nil
}

func (r *Run) addTwinLoad(load *TwinLoad) {
	r.Requests, r.Errors, r.Retried = r.Requests+load.Requests, r.Errors+load.Errors, r.Retried+load.Retried
	for class, n := range load.ErrorClasses {
		r.ErrorClasses[class] += n
	}
	for group, n := range load.Groups {
		r.Groups[group] += n
	}
	if load.Slowest > r.Evidence.Slowest {
		r.Max, r.Evidence.Slowest, r.Evidence.SlowestLate = new(micros(load.Slowest)), load.Slowest, load.SlowestLate
	}
	if stall := micros(load.Stall); r.Stall == nil || stall > *r.Stall {
		r.Stall, r.Evidence.StallLate = &stall, load.StallLate
	}
}

// has reports whether the run lists the file, and so vouches for it with a hash.
func (src source) has(name string) bool {
	return slices.ContainsFunc(src.record.Files, func(f results.File) bool { return f.Name == name })
}

func (src source) optional(name string) ([]byte, error) {
	if !src.has(name) {
		return nil, nil
	}
	file, err := results.Open(filepath.Join(src.dir, name))
	if err != nil {
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, mostScriptBytes+1))
	if len(data) > mostScriptBytes {
		return nil, beyond(mostScriptBytes, "bytes in "+name)
	}
	return data, err
}

// Index is that of the first needed step with one of the actions, or -1. The step may not have been made.
func (t *Twin) Index(actions ...results.TwinAction) int {
	return slices.IndexFunc(t.Needed, func(n results.NeededStep) bool { return slices.Contains(actions, n.Action) })
}

// Step is the first step with one of the actions. It is nil if the rehearsal made none.
func (t *Twin) Step(actions ...results.TwinAction) *results.TwinStep {
	if i := t.Index(actions...); i >= 0 && i < len(t.Steps) {
		return &t.Steps[i]
	}
	return nil
}

// Judged has the indexes of the needed steps between the baseline and the control.
func (t *Twin) Judged() (indexes []int) {
	for i := t.Index(results.ActionBaseline) + 1; i < t.Index(results.ActionControl); i++ {
		indexes = append(indexes, i)
	}
	return indexes
}

// Unjudged counts the requests between the baseline and the control that are neither errors nor fine.
func (t *Twin) Unjudged() (n int) {
	for _, i := range t.Judged() {
		if load := t.Loads[i]; load != nil {
			n += load.Unclear + load.Unsent
		}
	}
	return n
}

// StepName tells needed step i from every other.
func (t *Twin) StepName(i int) string {
	switch action := t.Needed[i].Action; action {
	case results.ActionApply:
		if i > t.Index(action) {
			return "the second apply"
		}
		return "apply"
	case results.ActionCheck, results.ActionVerify, results.ActionCommit:
		return string(action)
	case results.ActionRestart:
		if t.Needed[i].Changed {
			return "the changed server's restart"
		}
		return "the restart after " + t.StepName(i-1)
	case results.ActionFastRollback:
		return "the fast rollback"
	case results.ActionLateRollback:
		return "the late rollback"
	case results.ActionReplace:
		return "the move to the new instance"
	case results.ActionSwitchBack:
		return "the move back"
	default:
		return "the " + string(action)
	}
}

// SurveyedAfter is the step whose survey best shows the changed server: the first of the
// rehearsal's, or else the trial. It is nil if there is none.
func (t *Twin) SurveyedAfter() *results.TwinStep {
	for i := range t.Steps {
		if t.Needed[i].Changed && len(t.Steps[i].Survey) > 0 {
			return &t.Steps[i]
		}
	}
	if t.Trial != nil && len(t.Trial.Survey) > 0 {
		return t.Trial
	}
	return nil
}
