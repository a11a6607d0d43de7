package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"time"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/infra/lab"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/load"
	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/runner/internal/job"
	"github.com/pqlab/pqlab/runner/internal/sleep"
	"github.com/pqlab/pqlab/scenarios"
)

const progressTime = time.Second

// source is a load.Generator or a searchLoad.
type source interface {
	Run(ctx context.Context, start time.Time, out io.Writer) (results.Load, error)
	Counts() (requests, errors int64)
	Slowest() time.Duration
}

func newSource(run scenarios.Run, targets map[string]load.Target, scratch string) (source, error) {
	if run.Mode() == scenarios.ModeSaturate {
		return newSearchLoad(run, targets, scratch)
	}
	return load.New(load.Config{Client: run.Client, Targets: targets, Segments: run.Segments})
}

// generateLoad is the load host's side of a run.
func generateLoad(ctx context.Context, spec job.Load, place job.Place, f folder, journal *journal) (results.Run, error) {
	var run results.Run
	address := func(port int) string { return net.JoinHostPort(spec.Host, strconv.Itoa(port)) }
	targets := map[string]load.Target{}
	for arm, endpoint := range spec.Ready.Servers {
		targets[arm] = load.Target{Address: address(endpoint.Port), ServerName: builders.ServerName, RootPEM: endpoint.RootPEM}
	}
	generator, err := newSource(spec.Run, targets, f.path(""))
	if err != nil {
		return run, err
	}
	file, err := os.Create(filepath.Join(f.out(), results.RequestsFile))
	if err != nil {
		return run, err
	}
	defer file.Close()

	target, err := dialControl(ctx, address(spec.Ready.ControlPort), spec.Ready.Token)
	if err != nil {
		return run, fmt.Errorf("cannot reach the target: %w; the load host must reach its TCP ports %d to %d", err, lab.FirstPort, lab.LastPort)
	}
	defer target.conn.Close()
	defer context.AfterFunc(ctx, func() { _ = target.conn.Close() })()
	if run.Clock, err = compareClocks(target.ask); err != nil {
		return run, err
	}
	run.Faults = gapFaults(spec.Run, run.Clock)
	counted := sample.Count(place.CPUs)
	start := time.Now().Add(leadTime + 4*run.Clock.Uncertainty)
	run.Start = start.UTC()
	if _, err := target.ask(message{Start: start.Add(run.Clock.Offset).UnixNano()}); err != nil {
		return run, err
	}

	report := func() {
		requests, errors := generator.Counts()
		_ = journal.add(job.Update{Progress: &job.Progress{Elapsed: time.Since(start), Requests: requests, Errors: errors, Slowest: generator.Slowest()}})
	}
	stopReports := every(progressTime, report)
	run.Load, err = generator.Run(ctx, start, file)
	if err == nil && spec.Run.Mode() != scenarios.ModeSaturate {
		err = sleep.Until(ctx, start.Add(spec.Run.Length))
	}
	stopReports()
	report()
	if err != nil {
		return run, err
	}
	run.LoadCounters = counted()
	_, err = target.ask(message{Done: true})
	return run, errors.Join(err, file.Close())
}

// every calls f at intervals until the function that it returns is called.
func every(interval time.Duration, f func()) (stop func()) {
	done := make(chan struct{})
	var running sync.WaitGroup
	running.Go(func() {
		tick := time.NewTicker(interval)
		defer tick.Stop()
		for {
			select {
			case <-tick.C:
				f()
			case <-done:
				return
			}
		}
	})
	return func() { close(done); running.Wait() }
}
