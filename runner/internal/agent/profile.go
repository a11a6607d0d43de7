package agent

import (
	"context"
	"errors"
	"strconv"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/perf"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/runner/internal/job"
)

// profiles has a profile for each server of a run that asks for them.
type profiles []profile

// profile is a recording, or the reason why there is none. That reason is
// recorded, and never breaks the run.
type profile struct {
	arm       string
	recording *perf.Recording
	err       error
}

var errProfiledSteps = errors.New("a step can replace the binary in which perf finds its symbols; profile an experiment without steps")

// startProfiles attaches perf to the processes that l has seen start.
func startProfiles(ctx context.Context, spec job.Serve, servers []*server.Instance, l *eventLog, f folder) (all profiles) {
	if !spec.Run.Profile {
		return nil
	}
	for i, name := range spec.Run.Arms {
		p := profile{arm: name, err: errProfiledSteps}
		if len(spec.Run.Steps) == 0 {
			s := servers[i]
			target := perf.Target{
				PIDs: l.running(name), Server: s.Kind.Name, OwnsSymbol: s.Kind.OwnsSymbol,
				Static: len(spec.Binaries[s.Active.Build].Libraries) == 0, Length: spec.Run.Length,
			}
			p.recording, p.err = perf.Start(ctx, target, f.path("perf-"+strconv.Itoa(i)+".data"))
		}
		all = append(all, p)
	}
	return all
}

// finish must come before the servers' folders are removed.
func (all profiles) finish() (measurements []results.Measurement) {
	for _, p := range all {
		var own []results.Measurement
		if p.err == nil {
			own, p.err = p.recording.Finish()
		}
		if p.err != nil {
			own = []results.Measurement{{
				Name: results.ProfileUnavailable, Labels: map[string]string{"reason": p.err.Error()}, Value: 1, Unit: "count",
			}}
		}
		for _, m := range own {
			m.Labels["arm"] = p.arm
		}
		measurements = append(measurements, own...)
	}
	return measurements
}

func (all profiles) close() {
	for _, p := range all {
		if p.recording != nil {
			p.recording.Close()
		}
	}
}
