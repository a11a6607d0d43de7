// Package drivers lists the servers that the agent can drive.
package drivers

import (
	"fmt"

	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/runner/internal/agent/server/haproxy"
	"github.com/pqlab/pqlab/runner/internal/agent/server/nginx"
)

// All has an entry for each server in the catalog.
func All() []server.Kind {
	return []server.Kind{
		nginx.Kind(),
		haproxy.Kind(),
	}
}

// Named looks a server up by its name in the catalog.
func Named(name string) (server.Kind, error) {
	for _, kind := range All() {
		if kind.Name == name {
			return kind, nil
		}
	}
	return server.Kind{}, fmt.Errorf("this agent has no driver for the server %q; use the agent that came with this pqlab", name)
}
