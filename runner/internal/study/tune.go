package study

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/pqlab/pqlab/infra/lab"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/labs/remote"
	"github.com/pqlab/pqlab/runner/internal/study/host"
	"github.com/pqlab/pqlab/scenarios"
)

// Only the hosts of a tunable lab, which pqlab provisioned, are changed.

const (
	// bootTimeout bounds the wait for a new host's SSH, and then for its cloud-init.
	bootTimeout  = 8 * time.Minute
	adminTimeout = time.Minute
	// cloudInitWarned is cloud-init's exit status for "done, with warnings".
	cloudInitWarned = 2
)

// ErrNoExpiry means that a lab's expiry cannot be relied on.
var ErrNoExpiry = errors.New("this host will NOT end itself when the budget is spent")

// tuneHosts waits until the hosts have booted, stops automatic upgrades and tunes their kernels.
func (s *study) tuneHosts(ctx context.Context) error {
	s.Display.Busy("waiting for cloud-init")
	for _, h := range s.both() {
		err := h.Run(ctx, bootTimeout, "cloud-init", "status", "--wait")
		if exit, ok := errors.AsType[*remote.ExitError](err); !ok && err != nil {
			return err
		} else if ok && exit.Status != cloudInitWarned {
			s.warn("%s: cloud-init failed: %v", h.Name, exit)
		}
		err = h.Run(ctx, adminTimeout, "systemctl", "is-active", lab.ExpiryTimer)
		if _, inactive := errors.AsType[*remote.ExitError](err); inactive && !s.Lab.Expires.IsZero() {
			return fmt.Errorf("%s: %s is not running, so %w; "+
				"run `pulumi destroy` now, and make the lab again from an image with cloud-init and systemd", h.Name, lab.ExpiryTimer, ErrNoExpiry)
		}
		s.asRoot(ctx, h, "stop automatic upgrades", "systemctl", "mask", "--now", "apt-daily.timer", "apt-daily-upgrade.timer")
	}
	s.asRoot(ctx, s.target, "tune the kernel", "sysctl", "-w", "net.core.somaxconn=16384", "net.ipv4.tcp_max_syn_backlog=16384")
	s.asRoot(ctx, s.load, "tune the kernel", "sysctl", "-w", "net.ipv4.ip_local_port_range=10240 65535")
	return ctx.Err()
}

// pinLibssl keeps the distro's OpenSSL as the builds found it. It must follow
// them: installing the headers may need a newer library.
func (s *study) pinLibssl(ctx context.Context) {
	// The package has had two names.
	if s.target.Run(ctx, adminTimeout, "sudo", "-n", "apt-mark", "hold", "libssl3t64", "libssl-dev") != nil {
		s.asRoot(ctx, s.target, "pin the version of libssl", "apt-mark", "hold", "libssl3", "libssl-dev")
	}
}

func (s *study) asRoot(ctx context.Context, h *host.Host, purpose string, args ...string) {
	if err := h.Run(ctx, adminTimeout, append([]string{"sudo", "-n"}, args...)...); err != nil && ctx.Err() == nil {
		s.warn("could not %s: %v", purpose, err)
	}
}

// kernelWarnings names the settings that are too tight for the plan.
func kernelWarnings(l results.Lab, plan *scenarios.Plan) []string {
	// A closed connection stays in the tracking table this long by default.
	const trackedSeconds = 120
	rate, stalled := 0, 0
	for _, run := range plan.Runs {
		rate = max(rate, run.Rate)
		stalled = max(stalled, int(float64(run.Rate)*run.Client.Timeout.Seconds()))
	}
	var warnings []string
	for _, need := range []struct {
		name    string
		host    results.Host
		setting string
		least   int
		risk    string
	}{
		{"target", l.Target, "net.core.somaxconn", rate, "a stall of one second would overflow the listen queue"},
		{"target", l.Target, "net.netfilter.nf_conntrack_max", rate * trackedSeconds, "a firewall that tracks connections would drop packets"},
		{"load", l.Load, "net.netfilter.nf_conntrack_max", rate * trackedSeconds, "a firewall that tracks connections would drop packets"},
		{"load", l.Load, "net.ipv4.ip_local_port_range", stalled, "a stalled server would use up the ports"},
	} {
		value := need.host.Sysctl[need.setting]
		if size, ok := settingSize(value); ok && size < need.least {
			warnings = append(warnings, fmt.Sprintf("%s: %s is %s, so at %d/s %s; make room for %d with sysctl",
				need.name, need.setting, value, rate, need.risk, need.least))
		}
	}
	return warnings
}

// settingSize reads a number, or the size of a range.
func settingSize(value string) (int, bool) {
	first, second, isRange := strings.Cut(value, " ")
	size, err := strconv.Atoi(first)
	if err == nil && isRange {
		var last int
		last, err = strconv.Atoi(second)
		size = last - size + 1
	}
	return size, err == nil
}
