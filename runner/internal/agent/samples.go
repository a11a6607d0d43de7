package agent

import (
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/sample"
	"github.com/pqlab/pqlab/scenarios"
)

// sampleTimes lists when a run is sampled: at its ends, at the ends of its
// trimmed span, and steadily between. Short runs are sampled more often, so
// that a brief overlap of two masters is still seen.
func sampleTimes(run scenarios.Run) []time.Duration {
	interval := time.Second
	if run.Length < time.Minute {
		interval = 250 * time.Millisecond
	}
	times := []time.Duration{run.Trim.Start, run.Length - run.Trim.End, run.Length}
	for at := time.Duration(0); at < run.Length; at += interval {
		times = append(times, at)
	}
	slices.Sort(times)
	return slices.Compact(times)
}

// sampleFleet writes the run's samples to the file at path.
func sampleFleet(ctx context.Context, f *fleet, run scenarios.Run, start time.Time, path string, cpus []int) error {
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	defer file.Close()
	w := results.NewSampleWriter(file)
	for _, due := range sampleTimes(run) {
		if err := sleepUntil(ctx, start.Add(due)); err != nil {
			return err
		}
		host, err := sample.Host(cpus)
		if err != nil {
			return err
		}
		for i, s := range f.servers {
			at := time.Since(start)
			u := s.Usage(true)
			err := w.Write(results.Sample{
				At: at, Server: f.arms[i], Masters: u.Masters, Workers: u.Workers, CPU: u.CPU, Coarse: u.Coarse,
				MasterRSS: u.MasterRSS, MasterPSS: u.MasterPSS, WorkerRSS: u.WorkerRSS, WorkerPSS: u.WorkerPSS,
				HostBusy: host.Busy, HostSteal: host.Steal, HostTotal: host.Total,
			})
			if err != nil {
				return err
			}
		}
	}
	return errors.Join(w.Flush(), file.Close())
}
