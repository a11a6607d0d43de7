package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/analysis/internal/measure"
	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
	"github.com/pqlab/pqlab/scenarios"
)

// setup is a build with an arm's config.
type setup struct {
	build, server string
	config        scenarios.Arm
	workers       int
	// modern is set if the build's OpenSSL has ML-KEM, and dated if it has not.
	// Both are false for a build without a record.
	modern, dated bool
}

func (s *Summary) setup(build, config string) setup {
	u := setup{build: build}
	u.config, _ = s.Study.Matrix.Arm(config)
	u.workers = cmp.Or(u.config.Workers, s.Study.Lab.Target.Threads)
	if b := s.Build(build); b != nil {
		u.server = b.Server.Name
		var major, minor int
		if _, err := fmt.Sscanf(b.OpenSSL.Version, "%d.%d", &major, &minor); err == nil {
			u.modern = major > 3 || major == 3 && minor >= 5
			u.dated = !u.modern
		}
	}
	return u
}

func namesMLKEM(groups string) bool { return strings.Contains(strings.ToUpper(groups), "MLKEM") }

func listsMLKEM(arm scenarios.Arm) bool {
	return namesMLKEM(strings.Join(arm.Groups, ":") + arm.RawGroups)
}

// automatic reports whether the arm leaves its groups to OpenSSL.
func automatic(arm scenarios.Arm) bool { return arm.RawGroups == "auto" }

// classical reports whether the config spells out a list without ML-KEM.
func (u setup) classical() bool {
	return !automatic(u.config) && !listsMLKEM(u.config) && !strings.Contains(strings.ToUpper(u.config.RawGroups), "DEFAULT")
}

// change is a swap or a reload, or the start of a run, which has no from and no step.
type change struct {
	attempt
	plan     scenarios.Step
	from, to setup
}

// setupChanges follows what served in r, as observed and not as planned.
func (s *Summary) setupChanges(r Run) []change {
	build := func(arm string) string {
		found, _ := s.Study.Matrix.Arm(arm)
		return found.Build
	}
	now := s.setup(build(r.Arm), r.Arm)
	all := []change{{attempt: attempt{run: r, index: -1}, to: now}}
	for i, step := range stepsOf(r) {
		plan := r.Plan.Steps[i]
		next := s.setup(cmp.Or(build(plan.Binary), now.build), cmp.Or(plan.Config, now.config.Name))
		if plan.Kind == scenarios.Reload {
			next = s.setup(now.build, next.config.Name)
		}
		if plan.Kind == scenarios.Swap || plan.Kind == scenarios.Reload {
			all = append(all, change{attempt{r, i, step}, plan, now, next})
		}
		if step.Build != "" {
			now = s.setup(step.Build, step.Config)
		} else if !r.Recorded() && step.Outcome == scenarios.OK {
			now = next
		}
	}
	return all
}

// took reports whether the setup came to serve.
func (c change) took() bool { return c.index < 0 || c.step.Outcome == scenarios.OK }

// dropsSockets reports whether it leaves a reuseport socket without a worker.
func (c change) dropsSockets() bool {
	return c.from.config.Reuseport && c.to.config.Reuseport && c.to.workers < c.from.workers
}

// keepsClassical reports whether it upgrades OpenSSL under a list without ML-KEM.
func (c change) keepsClassical() bool { return c.from.dated && c.to.modern && c.to.classical() }

// harmless reports whether the change was part of a run that passed without an error.
func (c change) harmless() bool { return c.run.Verdict == verdict.Pass && c.run.Errors == 0 }

// later lists the steps that followed.
func (c change) later() []measure.Step { return c.run.Steps[min(c.index+1, len(c.run.Steps)):] }

func (c change) windows() []measure.Window { return history{c.attempt}.windows("") }

// hurt reports whether a request failed just after one of the step's signals.
func (c change) hurt() bool {
	return slices.ContainsFunc(c.windows(), func(w measure.Window) bool { return w.Errors > 0 })
}

// share counts the answers that the new setup gave. They are told by the worker's
// config or, where one config served under two builds, by their time.
func (c change) share() (share measure.Share) {
	name := c.to.config.Name
	twoBuilds := c.from.config.Name == name && c.from.build != c.to.build ||
		c.run.Arm == name && c.index >= 0 ||
		slices.ContainsFunc(c.run.Steps, func(s measure.Step) bool { return s.Config == name && s.Build != c.to.build })
	if twoBuilds {
		for _, w := range c.run.Windows {
			if w.Step == c.index+1 {
				share = w.After
			}
		}
		if c.index < 0 && len(c.run.Windows) > 0 {
			share = c.run.Windows[0].Before
		}
		return share
	}
	for answer, n := range c.run.Evidence.Answers {
		if c.run.Evidence.Configs[answer.PID] == name {
			share.Answered += n
			if scenarios.PostQuantum(answer.Group) {
				share.PostQuantum += n
			}
		}
	}
	return share
}

// hybridOnOffer reports whether nothing but the server's groups can keep a
// handshake classical: every client sends a post-quantum share, over TLS 1.3.
func (c change) hybridOnOffer() bool {
	protocols := c.to.config.Protocols
	if !c.to.modern || len(protocols) > 0 && !slices.Contains(protocols, scenarios.TLS13) {
		return false
	}
	client := c.run.Plan.Client
	return len(client.Mix) == 0 && client.Protocol != scenarios.TLS12 &&
		(len(client.Groups) == 0 || slices.ContainsFunc(client.Groups, scenarios.PostQuantum)) &&
		(client.Shares == nil || slices.ContainsFunc(client.Shares, scenarios.PostQuantum))
}

func (c change) toll() string {
	return fmt.Sprintf("the run had %s in %s", table.Count(c.run.Errors, "error"), table.Count(c.run.Requests, "request"))
}

func (c change) try(seen bool, format string, args ...any) Try {
	return Try{c.run, seen, fmt.Sprintf(format, args...)}
}
