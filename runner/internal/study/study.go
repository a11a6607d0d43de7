// Package study carries out a plan on a lab and fills a results folder. It
// never asks what kind of lab it has.
package study

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/host"
	"github.com/pqlab/pqlab/runner/internal/job"
	"github.com/pqlab/pqlab/runner/internal/provenance"
	"github.com/pqlab/pqlab/scenarios"
)

// mostBroken is how many runs in a row may break before the study stops.
const mostBroken = 3

// Config describes a study.
type Config struct {
	Matrix *scenarios.Matrix
	Plan   *scenarios.Plan
	Access
	Folder *Folder
	// Sources lists local folders, "apt" and "upstream".
	Sources []string
	// Command is the argument list that repeats the study.
	Command []string
	// Admit is asked, once the builds are done, whether there is still time for the runs.
	Admit func() error
}

type study struct {
	Config
	*hosts
	record   *results.Study
	binaries map[string]job.Binary
	// left has the IDs of this study's jobs that an earlier runner left.
	left map[string]bool
	// charged is the time up to which the lab's cost is in the record.
	charged time.Time
}

// Run makes every run of the plan that the folder lacks. However it ends, the
// folder's whole runs are kept, and no server of this call is left running on
// a host that can be reached.
func Run(ctx context.Context, config Config) error {
	s := &study{Config: config, charged: time.Now()}
	for _, warning := range s.Warnings {
		s.Display.Say("warning: %s", warning)
	}
	var err error
	if s.hosts, err = openHosts(ctx, s.Access); err != nil {
		return err
	}
	defer s.close(ctx)
	if s.Lab.Tunable {
		if err := s.prepare(ctx); err != nil {
			return err
		}
	}
	if err := s.begin(ctx); err != nil {
		return err
	}
	if err := s.build(ctx); err != nil {
		return err
	}
	if s.Lab.Tunable {
		s.holdLibssl(ctx)
	}
	if err := s.Admit(); err != nil {
		return err
	}
	if err := s.calibrate(ctx); err != nil {
		return err
	}
	if err := s.save(); err != nil {
		return err
	}
	if err = s.runAll(ctx); err == nil {
		s.record.Finished = time.Now().UTC()
	}
	return errors.Join(err, s.save())
}

// warn says something now, and records it with the lab.
func (s *study) warn(format string, args ...any) {
	warning := fmt.Sprintf(format, args...)
	s.Display.Say("warning: %s", warning)
	s.Warnings = append(s.Warnings, warning)
}

// begin describes the lab, and checks that it is free and fit to continue on.
func (s *study) begin(ctx context.Context) (err error) {
	described := results.Lab{Name: s.Lab.Name, HourlyUSD: s.Lab.HourlyUSD}
	if described.Target, err = s.target.Describe(ctx); err != nil {
		return err
	}
	if described.Load, err = s.load.Describe(ctx); err != nil {
		return err
	}
	s.Display.Say("target: %s; load: %s; kernel settings are in study.json", hardware(described.Target), hardware(described.Load))
	for _, warning := range kernelWarnings(described, s.Plan) {
		s.warn("%s", warning)
	}
	if s.record = s.Folder.Previous; s.record == nil {
		s.record = &results.Study{
			Started: time.Now().UTC(), Seed: s.Matrix.Seed, Matrix: *s.Matrix, Plan: *s.Plan,
			Lab: described, Provenance: provenance.Read(ctx),
		}
		s.record.Provenance.Command = s.Command
	} else if err := s.Folder.checkLab(described); err != nil {
		return err
	}
	s.left, err = s.checkFree(ctx, func(id string) bool { return id == buildJob || strings.HasPrefix(id, s.jobID("")) })
	return err
}

// jobID names a run's jobs alike for every runner that works on the study.
func (s *study) jobID(run string) string {
	return s.record.Started.Format("20060102-150405.000-") + run
}

func (s *study) save() error {
	l, now := &s.record.Lab, time.Now()
	l.CostUSD += s.Lab.HourlyUSD * now.Sub(s.charged).Hours()
	s.charged = now
	for _, warning := range s.Warnings {
		if !slices.Contains(l.Warnings, warning) {
			l.Warnings = append(l.Warnings, warning)
		}
	}
	return results.WriteStudy(s.Folder.Dir, s.record)
}

// runAll goes past a run that breaks, since the others still have their worth.
func (s *study) runAll(ctx context.Context) error {
	missing := s.Folder.Missing(s.Plan)
	s.Display.Begin(len(s.Plan.Runs), missing.Length())
	var broken []error
	inRow := 0
	for i, run := range s.Plan.Runs {
		if s.Folder.whole(run.ID) {
			continue
		}
		err := s.run(ctx, i+1, run)
		if err == nil {
			inRow = 0
			continue
		}
		err = fmt.Errorf("run %s: %w", run.ID, err)
		broken = append(broken, err)
		inRow++
		if _, ofJob := errors.AsType[*host.JobError](err); !ofJob || inRow == mostBroken {
			break
		}
		s.Display.Say("%v", err)
	}
	return errors.Join(broken...)
}
