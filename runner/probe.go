package main

import (
	"crypto/x509"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/pqlab/pqlab/runner/internal/tls/probe"
	"github.com/pqlab/pqlab/scenarios"
)

const (
	exitMismatch = 1
	// expectCount is the default of --count under --expect. maxCount keeps a probe from being load.
	expectCount, maxCount = 5, 50
)

// The pointers tell an absent flag from an empty one, such as an unset shell
// variable leaves: that must not turn a check off.
type probeCommand struct {
	Hosts    []string      `arg:"" name:"host" help:"HOST, HOST:PORT, [IPV6]:PORT or an https URL. The port is 443 unless given."`
	Expect   *string       `placeholder:"GROUP" help:"Exit 1 unless the PQ browser gets this group from every host. A group that it lacks is offered alone."`
	SNI      *string       `name:"sni" placeholder:"NAME" help:"The name to ask for and to verify (default: the host)."`
	CA       *string       `name:"ca" placeholder:"FILE" xor:"trust" help:"Trust the certificates in this PEM file instead of the system's."`
	Insecure bool          `xor:"trust" help:"Do not verify certificates."`
	Count    *int          `placeholder:"N" help:"Handshakes of the PQ browser with each host, up to 50 (default: 1, or 5 with --expect)."`
	Timeout  time.Duration `default:"5s" help:"The longest wait for one handshake, connecting included."`
	JSON     bool          `name:"json" help:"Print one JSON document."`
}

func (*probeCommand) Help() string {
	return "Exit status: 0 all is well, 1 the PQ browser did not get the group of --expect, 2 bad usage, " +
		"3 no connection or a certificate that does not verify, 130 interrupted."
}

func (p *probeCommand) Run(c *call) error {
	options, err := p.options()
	if err != nil {
		return usageError{err}
	}
	targets := make([]probe.Target, len(p.Hosts))
	for i, host := range p.Hosts {
		if targets[i], err = probe.ParseTarget(host); err != nil {
			return usageError{err}
		}
	}
	if err := options.CheckOffers(); err != nil {
		return usageError{err}
	}
	report, err := probe.Run(c.ctx, targets, options, func(host probe.Host) {
		if !p.JSON {
			fmt.Fprintln(c.stdout, host.Text())
		}
	})
	if err != nil {
		return err
	}
	switch report.Status {
	case probe.Mismatch:
		c.status = exitMismatch
	case probe.Unreachable, probe.Unverified:
		c.status = exitUnfinished
	}
	if p.JSON {
		out := json.NewEncoder(c.stdout)
		out.SetIndent("", "  ")
		return out.Encode(report)
	}
	_, err = fmt.Fprintln(c.stdout, report.Closing())
	return err
}

func (p *probeCommand) options() (probe.Options, error) {
	o := probe.Options{Insecure: p.Insecure, Count: 1, Timeout: p.Timeout}
	if p.Timeout <= 0 {
		return o, fmt.Errorf("--timeout %v: give a positive duration, such as 5s", p.Timeout)
	}
	if p.Expect != nil {
		group, known := scenarios.CanonicalGroup(*p.Expect)
		if !known {
			return o, fmt.Errorf("--expect %q: no such group; name one such as X25519MLKEM768, X25519 or P-256", group)
		}
		o.Expect, o.Count = group, expectCount
	}
	if p.Count != nil {
		if o.Count = *p.Count; o.Count < 1 || o.Count > maxCount {
			return o, fmt.Errorf("--count %d: give a number from 1 to %d", o.Count, maxCount)
		}
	}
	if p.SNI != nil {
		o.SNI = *p.SNI
		if err := probe.CheckName(o.SNI); err != nil {
			return o, fmt.Errorf("--sni %q: %w", o.SNI, err)
		}
	}
	if p.CA != nil {
		text, err := os.ReadFile(*p.CA)
		if err != nil {
			return o, fmt.Errorf("--ca: %w; give a PEM file of certificates", err)
		}
		if o.Roots = x509.NewCertPool(); !o.Roots.AppendCertsFromPEM(text) {
			return o, fmt.Errorf("--ca: %s holds no certificate; give a PEM file, with lines of BEGIN CERTIFICATE", *p.CA)
		}
	}
	return o, nil
}
