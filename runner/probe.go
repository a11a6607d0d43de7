package main

import "github.com/pqlab/pqlab/runner/internal/tls/probe"

type probeCommand struct{ probe.Command }

func (p *probeCommand) Run(c *call) (err error) {
	if c.status, err = p.Execute(c.ctx, c.stdout); c.status == probe.ExitUsage {
		return usageError{err}
	}
	return err
}
