package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/runner/internal/job"
	"github.com/pqlab/pqlab/runner/internal/sleep"
	"github.com/pqlab/pqlab/scenarios"
)

// overtime is how long after its last request's time-out the load host may
// take to say that it is done.
const overtime = time.Minute

// serve is the target's side of a run.
func serve(ctx context.Context, spec job.Serve, place job.Place, f folder, journal *journal) (results.Run, error) {
	var run results.Run
	var history history
	fleet, err := startFleet(ctx, spec, place.Address, f.path(serversDir), history.record)
	if err != nil {
		return run, err
	}
	defer fleet.close() // Whatever this leaves is reaped when the job is removed.
	for _, master := range history.masters() {
		if err := checkLibraries(master.PID, spec.Binaries[master.Build].Libraries); err != nil {
			return run, err
		}
	}
	profiles := startProfiles(ctx, spec, &history, f)
	defer profiles.close()
	if err := journal.add(job.Update{Ready: &fleet.ready}); err != nil {
		return run, err
	}
	peer, err := acceptControl(ctx, fleet.control, fleet.ready.Token)
	if err != nil {
		return run, err
	}
	defer peer.conn.Close()
	defer testify(ctx, fleet, &history, f, journal)()
	work, ctx := errgroup.WithContext(ctx)
	defer context.AfterFunc(ctx, func() { _ = peer.conn.Close() })()
	agreed, err := peer.answerUntil(time.Now().Add(meetTime), func(m message) bool { return m.Start != 0 })
	if err != nil {
		return run, err
	}
	// Tied to the monotonic clock, the start is proof against a step in the wall clock.
	now := time.Now()
	start := now.Add(time.Unix(0, agreed.Start).Sub(now))
	run.TargetStart = start.UTC()

	occupier := newOccupier(fleet, spec.Run.Client)
	defer occupier.close()
	counted := sample.Count(place.CPUs)
	done := make(chan struct{})
	work.Go(func() error {
		defer close(done)
		deadline := start.Add(spec.Run.Length + spec.Run.Client.Timeout + overtime)
		_, err := peer.answerUntil(deadline, func(m message) bool { return m.Done })
		return err
	})
	work.Go(func() error {
		return sampleFleet(ctx, fleet, spec.Run, start, filepath.Join(f.out(), results.SamplesFile), place.CPUs, done)
	})
	work.Go(func() (err error) {
		run.Steps, err = takeSteps(ctx, fleet.servers[0], occupier, spec.Run.Steps, start)
		return err
	})
	if err := work.Wait(); err != nil {
		for _, s := range fleet.servers {
			run.Faults = append(run.Faults, s.Faults()...)
		}
		for _, fault := range run.Faults {
			err = fmt.Errorf("%w; before that, %s", err, fault.Detail)
		}
		return run, err
	}
	run.TargetCounters = counted()
	// The connections that are still held may be what keeps old processes, so those come first.
	run.Measurements = append(run.Measurements, history.lingering(spec.Run.Steps, run.Steps, start)...)
	run.Measurements = append(run.Measurements, occupier.finish(start, history.record)...)
	run.Measurements = append(run.Measurements, profiles.finish()...)
	events, eventsErr := history.encode(start)
	run.Servers, run.Faults, err = fleet.collect(f.out())
	return run, errors.Join(err, eventsErr, results.WriteFile(filepath.Join(f.out(), results.EventsFile), events))
}

// takeSteps takes each step at its offset, or as soon as the last has ended.
func takeSteps(ctx context.Context, s server.Server, o *occupier, steps []scenarios.Step, start time.Time) ([]results.Step, error) {
	var seen []results.Step
	for i, step := range steps {
		if err := sleep.Until(ctx, start.Add(step.At)); err != nil {
			return nil, err
		}
		began := time.Since(start)
		var outcome results.Step
		var err error
		if step.Kind == scenarios.Occupy {
			outcome, err = o.take(ctx, i+1, step)
		} else {
			outcome = s.Do(ctx, i+1, step)
		}
		outcome.Start, outcome.End = began, time.Since(start)
		if err := errors.Join(err, hostsFault(outcome)); err != nil {
			return nil, fmt.Errorf("step %d: %w", i+1, err)
		}
		seen = append(seen, outcome)
	}
	return seen, context.Cause(ctx)
}

var errPortTaken = errors.New("another program took it while the server was down (`ss -ltnp` names it)")

// hostsFault picks out a step that the host upset. Its outcome says nothing of
// the server, not even if it is the one that was expected.
func hostsFault(step results.Step) error {
	switch {
	case saysNoRoom(step.Detail):
		return errors.New(step.Detail)
	case strings.Contains(step.Detail, server.ErrPortBusy.Error()):
		return fmt.Errorf("%s; %w", step.Detail, errPortTaken)
	}
	return nil
}

// history keeps a run's events, some of which come before its start is known.
type history struct {
	mu      sync.Mutex
	entries []entry
}

type entry struct {
	at    time.Time
	event results.Event
}

func (h *history) record(arm string, at time.Time, event results.Event) {
	h.mu.Lock()
	defer h.mu.Unlock()
	event.Server = arm
	h.entries = append(h.entries, entry{at, event})
}

// masters returns the event of each master's start.
func (h *history) masters() []results.Event {
	h.mu.Lock()
	defer h.mu.Unlock()
	var masters []results.Event
	for _, e := range h.entries {
		if e.event.Kind == results.EventSpawn && e.event.Role == string(server.Master) {
			masters = append(masters, e.event)
		}
	}
	return masters
}

// encode returns the events so far in order of time.
func (h *history) encode(start time.Time) ([]byte, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	slices.SortStableFunc(h.entries, func(a, b entry) int { return a.at.Compare(b.at) })
	var data bytes.Buffer
	w := results.NewEventWriter(&data)
	for _, e := range h.entries {
		e.event.At = e.at.Sub(start)
		if err := w.Write(e.event); err != nil {
			return nil, err
		}
	}
	return data.Bytes(), nil
}
