// Package haproxy drives HAProxy in master-worker mode.
//
// There is one master for the server's whole life, and one worker, with threads,
// for each config that it has loaded. On USR2 the master executes the binary on
// disk under its own pid, takes the listening sockets from the worker, starts a
// new worker on them and stops the old. A reload, a swap and a rollback are all
// that one signal: they differ in the files that are installed before it.
package haproxy

import (
	"syscall"

	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/scenarios"
)

const configFile = "haproxy.cfg"

// Kind describes HAProxy.
func Kind() server.Kind {
	return server.Kind{
		Name: scenarios.HAProxy, ConfigFile: configFile, StopSignal: syscall.SIGUSR1,
		NewDriver: func(in *server.Instance) server.Driver { return &haproxy{Instance: in} },
		Role:      role, Reexecutes: true, NewKeys: ticketKeys, LoggedFaults: loggedFaults, ConvertLog: sortLog,
	}
}

type haproxy struct {
	*server.Instance
	// cannotRun is why the binary on disk could not even test the config, if so.
	cannotRun error
}

// Render implements server.Driver.
func (h *haproxy) Render(site server.Site, arm scenarios.Arm) ([]byte, error) {
	return render(site, arm)
}

// role goes by descent, since master and worker have the same title.
func role(p sample.Process) server.Role {
	if p.PID == p.Session {
		return server.Master
	}
	return server.Worker
}
