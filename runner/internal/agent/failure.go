package agent

import (
	"context"
	"errors"
	"slices"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/rehearse"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/runner/internal/job"
)

// endWithError is the End of a job that broke. It is transient, and so worth another
// attempt, if the job was signalled, lost its peer or had its port taken.
func (f folder) endWithError(ctx context.Context, run results.Run, err error) job.End {
	end := job.End{Error: f.explain(err).Error()}
	// A full disk or a shutdown may be what killed a server, so its faults are left out.
	switch {
	case server.DiskFull(err):
	case ctx.Err() != nil:
		end.Transient = true
	case errors.As(err, new(rehearse.InputError)):
		end.BadInput = true
	default:
		end.Run.Faults = run.Faults
		// A second attempt must not hide a failure of the server.
		serverFailed := slices.ContainsFunc(run.Faults, func(f results.Fault) bool { return f.Blame == results.BlameServer })
		end.Transient = !serverFailed && (errors.Is(err, errPeerLost) || errors.Is(err, errPortTaken))
	}
	return end
}
