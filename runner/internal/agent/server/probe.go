package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/load"
	"github.com/pqlab/pqlab/scenarios"
)

// CheckPath answers the agent's own handshakes, which stay out of the access log.
const CheckPath = "/check"

const (
	// CheckTimeout bounds one handshake, which may be queued on a socket that
	// no worker reads.
	CheckTimeout = 3 * time.Second
	// glance bounds a handshake with a server that has no workers.
	glance = 100 * time.Millisecond
)

// Refusal is a server's reason for declining a step.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Pool is a master, and the setup that its workers run. Its PID is 0 if there is none.
type Pool struct {
	PID int
	Setup
}

// answer is a worker's reply to a handshake of our own.
type answer struct {
	worker Member
	group  string
}

func (a answer) setup() Setup { return Setup{a.worker.Build, a.worker.Config} }

func (in *Instance) recordAnswer(a answer) {
	in.Family.Record(results.Event{
		Kind: results.EventCheck, PID: a.worker.PID, Role: string(Worker), Build: a.worker.Build,
		Detail: "handshake with " + a.group + ", config " + a.worker.Config,
	})
}

// check makes one handshake. The worker names itself and its config; its build
// comes from the process table.
func (in *Instance) check(ctx context.Context, timeout time.Duration) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	reply, err := load.Probe(ctx, in.Target, CheckPath)
	if err != nil {
		return answer{}, err
	}
	for arm := range in.Spec.Arms {
		if reply.Status != http.StatusOK || reply.Body != Tag(arm) {
			continue
		}
		if worker, ours := in.Family.SetConfig(reply.WorkerPID, arm); ours {
			return answer{worker, reply.Group}, nil
		}
	}
	return answer{}, fmt.Errorf("a process that is not this server's answered on %s, with status %d", in.Target.Address, reply.Status)
}

// WorkersOf returns a master's living workers.
func (in *Instance) WorkersOf(pid int) Members { return in.Family.Living().Children(pid, Worker) }

// AwaitServing waits until all the workers of p run, other than those in
// before, and one of them has answered a handshake with p's setup. Timeout
// bounds each handshake.
func (in *Instance) AwaitServing(ctx context.Context, p Pool, before Members, timeout time.Duration) error {
	want := in.kind.Workers(in.Site, in.Spec.Arms[p.Config].Arm)
	var last string
	err := Await(ctx, Patience, fmt.Sprintf("master %d to serve %v", p.PID, p.Setup), func() (bool, error) {
		living := in.Family.Living()
		if !living.Has(p.PID) {
			last = "it has exited"
			return false, fmt.Errorf("master %d does not serve", p.PID)
		}
		fresh := living.Children(p.PID, Worker).Without(before)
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
	if len(in.Family.Living().Where(func(m Member) bool { return m.Role == Worker })) == 0 {
		timeout, tries = glance, 1
	}
	for range tries {
		if a, err = in.check(ctx, timeout); err == nil {
			in.recordAnswer(a)
			break
		}
	}
	return a, err
}

// Wanted is the setup that a step asks for, with from where it names no arm.
func (in *Instance) Wanted(step scenarios.Step, from Setup) (Setup, error) {
	for _, name := range []string{step.Binary, step.Config} {
		if _, ok := in.Spec.Arms[name]; !ok && name != "" {
			return from, fmt.Errorf("the server was not given arm %q", name)
		}
	}
	if step.Binary != "" {
		from.Build = in.Spec.Arms[step.Binary].Build
	}
	if step.Config != "" {
		from.Config = step.Config
	}
	return from, nil
}

// Conclude gives a step its outcome, from what it did or the error that ended
// it. Whatever the step concluded, a last handshake must bear it out: a worker
// of the active pool must answer.
func (in *Instance) Conclude(ctx context.Context, active Pool, done string, err error) results.Step {
	result := results.Step{Outcome: scenarios.Failed}
	if err != nil {
		done = err.Error()
	}
	a, silence := in.whoServes(ctx)
	if silence != nil {
		result.Detail = fmt.Sprintf("%s; nothing serves (%v)", done, silence)
		return result
	}
	result.Serving = &results.Worker{PID: a.worker.PID, Build: a.worker.Build, Config: a.worker.Config}
	result.Group = a.group
	verb := "serves"
	if a.worker.Parent == active.PID && a.setup() == active.Setup {
		if _, refused := errors.AsType[Refusal](err); refused {
			result.Outcome, verb = scenarios.Refused, "still serves"
		} else if err == nil {
			result.Outcome = scenarios.OK
		}
	}
	result.Detail = fmt.Sprintf("%s; build %s %s, with config %s and %s", done, a.worker.Build, verb, a.worker.Config, a.group)
	return result
}
