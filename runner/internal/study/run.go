package study

import (
	"context"
	"errors"
	"os"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/host"
	"github.com/pqlab/pqlab/runner/internal/job"
	"github.com/pqlab/pqlab/scenarios"
)

// run makes one run whole. Jobs that an earlier runner left are taken up where
// they are; if they broke meanwhile, the run is made again.
func (s *study) run(ctx context.Context, index int, run scenarios.Run) error {
	id := s.jobID(run.ID)
	var last job.Progress
	s.Display.StartRun(index, run.ID, run.Length)
	defer func() { s.Display.EndRun(last.Requests, last.Errors) }()
	show := func(u job.Update) {
		if u.Progress != nil {
			last = *u.Progress
			s.Display.Update(last.Elapsed, last.Requests, last.Errors)
		}
	}
	served, loaded, err := s.measure(ctx, id, run, show)
	if _, broke := errors.AsType[*host.JobError](err); broke && s.left[id] {
		s.Display.Say("run %s broke while no runner watched (%v); making it again", run.ID, err)
		s.remove(ctx, id, s.both()...)
		served, loaded, err = s.measure(ctx, id, run, show)
	}
	if err == nil {
		if err = s.collect(ctx, id, run, served, loaded); err != nil {
			// The hosts keep the measurement for the next attempt.
			return err
		}
	}
	if _, broke := errors.AsType[*host.JobError](err); err == nil || broke || ctx.Err() != nil {
		s.remove(ctx, id, s.both()...)
	}
	return err
}

// measure follows a run's two jobs to their ends.
func (s *study) measure(ctx context.Context, id string, run scenarios.Run, show func(job.Update)) (served, loaded *job.End, err error) {
	serve := job.Serve{Run: run, Binaries: s.binaries}
	for _, name := range run.UsedArms() {
		arm, _ := s.Matrix.Arm(name)
		serve.Arms = append(serve.Arms, arm)
	}
	jobs, ctx := errgroup.WithContext(ctx)
	jobs.Go(func() (err error) {
		served, err = s.target.Do(ctx, id, job.Spec{Place: s.target.Place(), Serve: &serve}, func(u job.Update) {
			if u.Ready == nil {
				return
			}
			jobs.Go(func() (err error) {
				load := job.Load{Run: run, Host: s.target.Address, Ready: *u.Ready}
				loaded, err = s.load.Do(ctx, id, job.Spec{Place: s.load.Place(), Load: &load}, show)
				return err
			})
		})
		return err
	})
	err = jobs.Wait()
	return served, loaded, err
}

// collect brings a run's files here, and writes the record that makes it whole.
func (s *study) collect(ctx context.Context, id string, run scenarios.Run, served, loaded *job.End) error {
	dir := results.RunDir(s.Folder.Dir, run.ID)
	if err := os.RemoveAll(dir); err != nil {
		return err
	}
	if err := s.target.Fetch(ctx, id, served.Files, dir); err != nil {
		return err
	}
	if err := s.load.Fetch(ctx, id, loaded.Files, dir); err != nil {
		return err
	}
	record := served.Run
	record.ID, record.Files = run.ID, slices.Concat(served.Files, loaded.Files)
	record.Start, record.Clock, record.Load = loaded.Run.Start, loaded.Run.Clock, loaded.Run.Load
	record.LoadCounters, record.Faults = loaded.Run.LoadCounters, slices.Concat(served.Run.Faults, loaded.Run.Faults)
	if s.record.Provenance.Clock == nil {
		s.record.Provenance.Clock = &record.Clock
	}
	if err := s.save(); err != nil {
		return err
	}
	return results.WriteRun(s.Folder.Dir, &record)
}
