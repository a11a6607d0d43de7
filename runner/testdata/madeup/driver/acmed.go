package drivers

import (
	"context"
	"fmt"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/scenarios"
)

// acmed drives a made-up server, which is swapped by starting another on the same port.
type acmed struct{ *server.Instance }

func acmedKind() server.Kind {
	return server.Kind{
		Name: "acmed", ConfigFile: "acmed.conf", StopSignal: syscall.SIGINT,
		NewDriver: func(in *server.Instance) server.Driver { return acmed{in} },
	}
}

func (acmed) Render(site server.Site, arm scenarios.Arm) ([]byte, error) {
	tag := server.Tag(arm.Name)
	return fmt.Appendln(nil, site.Address, tag, filepath.Join(server.KeysDir, tag), server.CheckPath, server.AccessFile), nil
}

func (a acmed) TestConfig() (string, error) {
	return "", a.Exec(context.Background(), []string{"check"}, (*exec.Cmd).Run)
}

func (a acmed) Launch(context.Context) (int, error) { return a.Spawn([]string{"serve"}) }

func (a acmed) Apply(ctx context.Context, step scenarios.Step) (string, error) {
	if step.Kind != scenarios.Swap {
		return "", a.NoSuchStep(step)
	}
	old := a.WorkersOf(a.Active)
	pid, err := a.Launch(ctx)
	if err != nil {
		return "", err
	}
	a.Active = server.Pool{PID: pid, Setup: a.Disk}
	if err := a.AwaitServing(ctx, a.Active, nil, server.CheckTimeout); err != nil {
		return "", err
	}
	a.Tracker.ExpectExit(old)
	if _, err := a.Tracker.Signal(old[0].PID, a.Kind.StopSignal); err != nil {
		return "", err
	}
	return "a new process took over", a.Tracker.AwaitExit(ctx, "the old process", old)
}
