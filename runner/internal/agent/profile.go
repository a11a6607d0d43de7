package agent

import (
	"context"
	"errors"
	"slices"
	"strconv"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/perf"
	"github.com/pqlab/pqlab/runner/internal/job"
	"github.com/pqlab/pqlab/scenarios"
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

// startProfiles attaches perf to the processes that h has seen come.
func startProfiles(ctx context.Context, spec job.Serve, h *history, f folder) (all profiles) {
	if !spec.Run.Profile {
		return nil
	}
	for i, name := range spec.Run.Arms {
		p := profile{arm: name, err: errProfiledSteps}
		if len(spec.Run.Steps) == 0 {
			arm := spec.Arms[slices.IndexFunc(spec.Arms, func(a scenarios.Arm) bool { return a.Name == name })]
			binary := spec.Binaries[arm.Build]
			target := perf.Target{PIDs: h.living(name), Server: binary.Server, Static: len(binary.Libraries) == 0, Length: spec.Run.Length}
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

// living lists the processes of the server that started on arm.
func (h *history) living(arm string) (pids []int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, e := range h.entries {
		switch {
		case e.event.Server != arm:
		case e.event.Kind == results.EventSpawn:
			pids = append(pids, e.event.PID)
		case e.event.Kind == results.EventExit:
			pids = slices.DeleteFunc(pids, func(pid int) bool { return pid == e.event.PID })
		}
	}
	return pids
}
