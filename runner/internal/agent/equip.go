package agent

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/runner/internal/agent/server/haproxy"
	"github.com/pqlab/pqlab/runner/internal/agent/server/nginx"
	"github.com/pqlab/pqlab/runner/internal/job"
	"github.com/pqlab/pqlab/scenarios"
)

// program is one kind of server.
type program struct {
	start func(context.Context, server.Spec) (server.Server, error)
	// check returns what the server has against the spec's first arm, if anything.
	check func(server.Spec) (objection string, err error)
}

func programOf(binary job.Binary) program {
	return map[string]program{
		scenarios.Nginx:   {nginx.Start, nginx.Check},
		scenarios.HAProxy: {haproxy.Start, haproxy.Check},
	}[binary.Server]
}

// equip gives each arm its binary and a new certificate, one for each kind of
// chain, and returns the roots of all.
func equip(ctx context.Context, wanted []scenarios.Arm, binaries map[string]job.Binary) (arms map[string]server.Arm, roots []byte, err error) {
	kind := func(arm scenarios.Arm) string { return arm.Certificate + " " + strings.Join(arm.Issuers, " ") }
	certificates := map[string]builders.Certificate{}
	// An arm whose OpenSSL cannot make its chain may still be given it, to see it refused.
	lacking := map[string]error{}
	for _, arm := range wanted {
		if _, made := certificates[kind(arm)]; made {
			continue
		}
		certificate, err := builders.NewChain(ctx, arm.Certificate, arm.Issuers, binaries[arm.Build].OpenSSL)
		if errors.Is(err, builders.ErrUnsupported) {
			lacking[kind(arm)] = err
			continue
		} else if err != nil {
			return nil, nil, fmt.Errorf("arm %s: %w", arm.Name, err)
		}
		certificates[kind(arm)] = certificate
		roots = append(roots, certificate.RootPEM...)
	}
	arms = map[string]server.Arm{}
	for _, arm := range wanted {
		certificate, made := certificates[kind(arm)]
		if !made {
			return nil, nil, fmt.Errorf("arm %s: %w", arm.Name, lacking[kind(arm)])
		}
		binary := binaries[arm.Build]
		arms[arm.Name] = server.Arm{
			Arm: arm, Binary: binary.Path, SHA256: binary.SHA256, Certificate: certificate,
			Version: binary.Version, Flags: binary.Flags, Supplied: binary.Supplied,
		}
	}
	return arms, roots, nil
}

// findUnsupported asks each arm's own OpenSSL for its certificate, and its
// server whether it accepts the config. It starts nothing.
func findUnsupported(ctx context.Context, arms []scenarios.Arm, binaries map[string]job.Binary, dir string) ([]scenarios.Unsupported, error) {
	var found []scenarios.Unsupported
	for _, arm := range arms {
		equipped, _, err := equip(ctx, []scenarios.Arm{arm}, binaries)
		objection := ""
		if errors.Is(err, builders.ErrUnsupported) {
			objection, err = errors.Unwrap(err).Error(), nil
		} else if err == nil {
			objection, err = programOf(binaries[arm.Build]).check(server.Spec{
				Dir: dir, Address: checkAddress, Start: arm.Name, Arms: equipped,
			})
		}
		if err != nil {
			return nil, err
		}
		if objection != "" {
			found = append(found, scenarios.Unsupported{Arm: arm.Name, Reason: objection})
		}
	}
	return found, nil
}

// checkAddress is in a config that is only tested.
const checkAddress = "127.0.0.1:18399"
