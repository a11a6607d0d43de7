package measure

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"
	"time"

	"github.com/pqlab/pqlab/analysis/internal/stats"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

// Read measures one planned run of the study in dir. A run that is missing or
// damaged comes back without figures, and its Evidence says why.
func Read(ctx context.Context, dir string, study *results.Study, plan scenarios.Run) *Run {
	record, err := results.ReadRun(dir, plan.ID)
	if errors.Is(err, fs.ErrNotExist) {
		r := blank(plan)
		r.Evidence.Missing = true
		return r
	}
	runDir := results.RunDir(dir, plan.ID)
	if err == nil {
		err = record.Verify(runDir)
	}
	if err != nil {
		r := blank(plan)
		r.Evidence.Unreadable = err.Error()
		return r
	}
	r := blank(plan)
	if err := r.read(ctx, runDir, study, record); err != nil {
		r = blank(plan)
		r.Evidence.Unreadable = err.Error()
	}
	// A fault may be the very reason that a record is absent.
	r.Evidence.Faults = record.Faults
	return r
}

func blank(plan scenarios.Run) *Run {
	r := &Run{
		ID: plan.ID, Experiment: plan.Experiment, Rate: plan.Rate, Trial: plan.Trial,
		Seconds: plan.Length.Seconds(), Plan: plan,
		ErrorClasses: map[results.ErrorClass]int{}, Groups: map[string]int{},
		Steps: []Step{}, Windows: []Window{},
		Evidence: Evidence{
			Answers: map[Answer]int{}, Logged: map[Answer]int{}, Configs: map[int]string{},
			SignalledErrors: map[results.ErrorClass]int{},
		},
	}
	if len(plan.Arms) > 0 {
		r.Arm = plan.Arms[0]
	}
	for _, segment := range plan.Segments {
		r.Evidence.Scheduled += segment.Requests()
		r.Evidence.LoadEnd = segment.Start + segment.Length
	}
	return r
}

func (r *Run) read(ctx context.Context, runDir string, study *results.Study, record *results.Run) error {
	if len(r.Plan.Arms) != 1 || len(record.Servers) != 1 {
		return fmt.Errorf("it has %d arms and %d servers, not one of each", len(r.Plan.Arms), len(record.Servers))
	}
	if len(record.Steps) > len(r.Plan.Steps) {
		return fmt.Errorf("it records %d steps where the plan has %d", len(record.Steps), len(r.Plan.Steps))
	}
	server := record.Servers[0]
	for _, worker := range server.Workers {
		r.Evidence.Configs[worker.PID] = worker.Config
	}
	samples, err := readSeries(runDir, record.Shift())
	if err != nil {
		return err
	}
	span := interval{r.Plan.Trim.Start, r.Plan.Length - r.Plan.Trim.End}
	first, last := samples.nearest(span.from), samples.nearest(span.to)
	r.Evidence.Unsampled = max(first.At-span.from, 0) + max(span.to-last.At, 0)
	r.ServerCPUs = serverCPUs(study, r.Arm)
	r.ServerBusy = busy(last.CPU-first.CPU, last.At-first.At, r.ServerCPUs)
	r.HostBusy = hostBusy(first, last)
	r.Memory = samples.memory(interval{first.At, last.At + 1})
	r.readSteps(record, samples)
	if !r.Loaded() {
		return nil
	}

	if err := r.readSignals(runDir, record.Shift()); err != nil {
		return err
	}
	t := newTally(r, span, interval{first.At, last.At})
	if err := t.scan(ctx, runDir); err != nil {
		return err
	}
	if last.CPU > first.CPU {
		r.ServerCPU = stats.Ratio(micros(last.CPU-first.CPU), float64(t.served))
		r.CoarseCPU = last.Coarse
	}
	if t.timeouts != nil {
		r.Evidence.TimeoutHostBusy = samples.hostBusyOver(*t.timeouts)
	}
	r.clientCPU(record.Load, study.Lab.Load.Threads)
	return results.ScanAccessLog(filepath.Join(runDir, filepath.FromSlash(server.Dir)), func(a results.Access) error {
		if a.Status == http.StatusOK {
			r.Evidence.Logged[Answer{a.PID, a.Group}]++
		}
		return nil
	})
}

// serverCPUs allows for an arm with fewer workers than the target has CPUs,
// which saturates while the others idle.
func serverCPUs(study *results.Study, name string) int {
	for _, arm := range study.Matrix.Arms {
		if arm.Name == name && arm.Workers > 0 {
			return min(arm.Workers, study.Lab.Target.Threads)
		}
	}
	return study.Lab.Target.Threads
}

func (r *Run) readSteps(record *results.Run, samples series) {
	for i, seen := range record.Steps {
		planned := r.Plan.Steps[i]
		step := Step{
			Step: planned.String(), Kind: planned.Kind, Expect: planned.Expect,
			Outcome: seen.Outcome, Detail: seen.Detail, Group: seen.Group, Startable: seen.Startable,
			Start: seen.Start + record.Shift(), End: seen.End + record.Shift(),
		}
		if seen.Serving != nil {
			step.Build, step.Config = seen.Serving.Build, seen.Serving.Config
		}
		step.HostBusy = samples.hostBusyOver(interval{step.Start, step.End})
		r.Steps = append(r.Steps, step)
	}
}

func (r *Run) readSignals(runDir string, shift time.Duration) error {
	if len(r.Plan.Steps) == 0 {
		return nil
	}
	events, err := results.ReadEvents(runDir)
	if err != nil {
		return err
	}
	for _, event := range events {
		// Signals outside any step start and stop the run's server.
		if event.Kind == results.EventSignal && event.Step >= 1 && event.Step <= len(r.Steps) {
			r.Windows = append(r.Windows, Window{Step: event.Step, Signal: event.Signal, At: event.At + shift})
		}
	}
	slices.SortStableFunc(r.Windows, func(a, b Window) int { return cmp.Compare(a.At, b.At) })
	return nil
}

func (r *Run) clientCPU(load results.Load, threads int) {
	if len(load.CPU) != len(r.Plan.Segments) {
		return
	}
	var cpu, length time.Duration
	for i, segment := range r.Plan.Segments {
		cpu += load.CPU[i]
		length += segment.Length
	}
	r.ClientCPU = stats.Ratio(micros(cpu), float64(r.Requests))
	r.ClientBusy = busy(cpu, length, threads)
}

func busy(cpu, elapsed time.Duration, threads int) *float64 {
	return stats.Ratio(100*float64(cpu), float64(elapsed)*float64(threads))
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
