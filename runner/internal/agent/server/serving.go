package server

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/load"
)

// CheckPath answers the agent's own handshakes, which stay out of the access log.
const CheckPath = "/check"

const (
	// CheckTimeout bounds one handshake, which may be queued on a socket that
	// no worker reads.
	CheckTimeout = 3 * time.Second
	// noWorkerTimeout bounds a handshake with a server that has no workers.
	noWorkerTimeout = 100 * time.Millisecond
)

// answer is a worker's reply to a handshake of our own.
type answer struct {
	worker Process
	group  string
}

func (a answer) setup() Setup { return Setup{a.worker.Build, a.worker.Config} }

func (in *Instance) recordAnswer(a answer) {
	in.Tracker.Record(results.Event{
		Kind: results.EventCheck, PID: a.worker.PID, Role: string(Worker), Build: a.worker.Build,
		Detail: "handshake with " + a.group + ", config " + a.worker.Config,
	})
}

// check makes one handshake. The worker names itself and its config; its build
// comes from the process table.
func (in *Instance) check(ctx context.Context, timeout time.Duration) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reply, err := load.Check(ctx, in.Target, CheckPath)
	if err != nil {
		return answer{}, err
	}
	for arm := range in.Spec.Arms {
		if reply.Status != http.StatusOK || reply.Body != Tag(arm) {
			continue
		}
		if worker, ours := in.Tracker.SetConfig(reply.WorkerPID, arm); ours {
			return answer{worker, reply.Group}, nil
		}
	}
	return answer{}, fmt.Errorf("a process that is not this server's answered on %s, with status %d", in.Target.Address, reply.Status)
}

// WorkersOf returns a pool's running workers.
func (in *Instance) WorkersOf(p Pool) Processes { return in.Tracker.Running().Where(p.Has) }

// WorkerCount is the number of worker processes that an arm's config starts.
func (in *Instance) WorkerCount(arm string) int {
	if !in.Kind.WorkerProcesses {
		return 1
	}
	return in.Site.Workers(in.Spec.Arms[arm].Arm)
}

// AwaitServing waits until all the workers of p run, other than those in
// before, and one of them has answered a handshake with p's setup. Timeout
// bounds each handshake.
func (in *Instance) AwaitServing(ctx context.Context, p Pool, before Processes, timeout time.Duration) error {
	want := in.WorkerCount(p.Config)
	var last string
	err := Await(ctx, WaitLimit, fmt.Sprintf("master %d to serve %v", p.PID, p.Setup), func() (bool, error) {
		running := in.Tracker.Running()
		if !running.Has(p.PID) {
			last = "it has exited"
			return false, fmt.Errorf("master %d does not serve", p.PID)
		}
		fresh := running.Where(p.Has).Without(before)
		if len(fresh) < want {
			last = fmt.Sprintf("it has %d of %d workers", len(fresh), want)
			return false, nil
		}
		a, err := in.check(ctx, timeout)
		switch {
		case err != nil:
			last = err.Error()
		case fresh.Has(a.worker.PID) && a.setup() == p.Setup:
			in.recordAnswer(a)
			return true, nil
		default:
			last = fmt.Sprintf("worker %d answers with %v", a.worker.PID, a.setup())
		}
		return false, nil
	})
	if err != nil {
		return fmt.Errorf("%w (%s)", err, last)
	}
	return nil
}

// whoServes finds a worker that answers now.
func (in *Instance) whoServes(ctx context.Context) (a answer, err error) {
	timeout, tries := CheckTimeout, 3
	if len(in.Tracker.Running().Where(func(p Process) bool { return p.Role == Worker })) == 0 {
		timeout, tries = noWorkerTimeout, 1
	}
	for range tries {
		if a, err = in.check(ctx, timeout); err == nil {
			in.recordAnswer(a)
			break
		}
	}
	return a, err
}
