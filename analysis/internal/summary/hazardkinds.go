package summary

import (
	"fmt"
	"slices"

	"github.com/pqlab/pqlab/analysis/internal/measure"
	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/scenarios"
)

const naiveID = "naive-rollback"

func naiveHazard(changes []change) Hazard {
	h := Hazard{
		ID: naiveID, Title: "the old binary under a list that names the hybrid",
		Risk: "nginx refuses the swap and serves on, but the files on disk cannot start: the next restart is an outage.",
		Cure: "Put the old config back with the old binary, or write ssl_ecdh_curve auto, which both builds accept " +
			"and which turns the hybrid on with OpenSSL 3.5.",
		Command: testDisk,
	}
	for _, c := range changes {
		if c.plan.Kind != scenarios.Swap || c.plan.Unchecked || !c.from.modern || !c.to.dated || c.from.config.Name != c.to.config.Name {
			continue
		}
		disk := "could start"
		if !c.step.Startable {
			disk = "could not start"
		}
		switch {
		case listsMLKEM(c.to.config):
			restart := ""
			if next := c.later(); len(next) > 0 && next[0].Kind == scenarios.Restart && next[0].Build == "" {
				restart = "; after the next restart nothing served, and " + c.toll()
			}
			h.Exposures = append(h.Exposures, c.try(c.step.Outcome == scenarios.Refused && !c.step.Startable,
				"the swap was %s and the files on disk %s%s", c.step.Outcome, disk, restart))
		// Auto cures nothing unless it had turned the hybrid on.
		case automatic(c.to.config) && !c.run.Provokes():
			var before measure.Share
			if windows := c.windows(); len(windows) > 0 {
				before = windows[0].Before
			}
			h.Remedies = append(h.Remedies, c.try(c.worked() && c.harmless() && before.PostQuantum > 0,
				"under auto %s of answers were post-quantum, the swap back was %s, the files on disk %s, and %s",
				ShareText(before), c.step.Outcome, disk, c.toll()))
		}
	}
	return h
}

func winchHazard(changes []change) Hazard {
	h := Hazard{
		ID: "blind-winch", Title: "WINCH after a USR2 that failed",
		Risk: "WINCH stops the only workers. The master lives and TCP still connects, but nothing answers. " +
			"The way out is to put the old config back and then send HUP, which fails on the new config.",
		Cure:    "Send WINCH only once a second master exists and has workers.",
		Command: `NEW=$(pgrep -P "$OLD" -f 'master process') && ` + hasWorkers("NEW"),
	}
	doomed := func(c change) bool {
		return c.plan.Kind == scenarios.Swap && !c.step.Startable && c.step.Outcome != scenarios.OK
	}
	var blind []change
	for _, c := range changes {
		if !doomed(c) || !c.plan.Unchecked {
			continue
		}
		blind = append(blind, c)
		if c.step.Build != "" {
			h.Exposures = append(h.Exposures, c.try(false, "build %s still served after WINCH", c.step.Build))
			continue
		}
		h.Exposures = append(h.Exposures, c.try(c.run.Errors > 0, "nothing answered after WINCH and %s; %s", c.toll(), wayOut(c)))
	}
	for _, c := range changes {
		if doomed(c) && !c.plan.Unchecked && !c.run.Provokes() && slices.ContainsFunc(blind, func(b change) bool {
			return b.from.build == c.from.build && b.to.build == c.to.build && b.to.config.Name == c.to.config.Name
		}) {
			h.Remedies = append(h.Remedies, c.try(c.step.Outcome == scenarios.Refused && c.harmless(),
				"the same swap, checked, was %s and sent %s; %s", c.step.Outcome, signalsOf(c), c.toll()))
		}
	}
	return h
}

// wayOut tells what ended an outage, and what did not.
func wayOut(c change) string {
	text := ""
	for _, step := range c.later() {
		if step.Build != "" {
			return fmt.Sprintf("%sservice was back after %q, with config %s", text, step.Step, step.Config)
		}
		text += fmt.Sprintf("%q did not help; ", step.Step)
	}
	return text + "service did not come back"
}

func signalsOf(c change) string {
	if slices.ContainsFunc(c.run.Windows, func(w measure.Window) bool { return w.Step == c.index+1 && w.Signal == "WINCH" }) {
		return "WINCH"
	}
	return "no WINCH"
}

func workersHazard(changes []change) Hazard {
	h := Hazard{
		ID: "fewer-workers", Title: "fewer workers with reuseport", ByChance: true,
		Risk: "Each worker has a socket of its own. Connections that the kernel gives to a socket without a worker stall, " +
			"and are reset when it closes. A run in which none did so does not make it safe.",
		Cure: "Keep the number of workers through a swap or a reload. With worker_processes auto, it follows the number of CPUs.",
	}
	sharded := func(c change) bool {
		return c.from.config.Reuseport && c.to.config.Reuseport && c.step.Outcome != scenarios.Refused
	}
	account := func(c change, seen bool) Try {
		return c.try(seen, "a %s went from %d to %s and %s", c.plan.Kind, c.from.workers, table.Count(c.to.workers, "worker"), c.toll())
	}
	var shrunk []change
	for _, c := range changes {
		if sharded(c) && c.dropsSockets() {
			shrunk, h.Exposures = append(shrunk, c), append(h.Exposures, account(c, c.hurt()))
		}
	}
	for _, c := range changes {
		if sharded(c) && c.to.workers == c.from.workers && !c.run.Provokes() && slices.ContainsFunc(shrunk, func(b change) bool {
			return b.plan.Kind == c.plan.Kind && b.from.workers == c.from.workers
		}) {
			h.Remedies = append(h.Remedies, account(c, c.worked() && c.harmless()))
		}
	}
	return h
}

// groupOnAddress prints the group of one handshake, for a client with OpenSSL 3.5.
const groupOnAddress = `openssl s_client -brief -connect "$ADDRESS" </dev/null 2>&1 | grep -iE 'group|temp key'`

// negotiates is a try that is seen if all of the new setup's answers were
// post-quantum, or none was.
func (c change) negotiates(postQuantum bool, setting string) Try {
	share := c.share()
	seen := share.Answered > 0 && share.PostQuantum == 0
	if postQuantum {
		seen = share.Answered > 0 && share.PostQuantum == share.Answered && c.harmless()
	}
	return c.try(seen, "with %s, %s of %s from build %s were post-quantum, and %s",
		setting, table.Thousands(share.PostQuantum), table.Count(share.Answered, "answer"), c.to.build, c.toll())
}

func namedHazard(changes []change) Hazard {
	h := Hazard{
		ID: "named-server", Title: "the hybrid on a named server only",
		Risk:    "The default server's ssl_ecdh_curve rules every name on its address. nginx accepts the config, and handshakes stay classical.",
		Cure:    "Put the hybrid on the default server of each address, or in the http block, and check the group for a name.",
		Command: `openssl s_client -brief -connect "$ADDRESS" -servername NAME </dev/null 2>&1 | grep -iE 'group|temp key'`,
	}
	for _, c := range changes {
		switch named := c.to.config.NamedGroups; {
		case named == "" || !c.took() || !c.hybridOnOffer():
		case c.to.classical() && namesMLKEM(named):
			h.Exposures = append(h.Exposures, c.negotiates(false, "the hybrid on the named server only"))
		case listsMLKEM(c.to.config) && !c.run.Provokes():
			h.Remedies = append(h.Remedies, c.negotiates(true, "the hybrid on the default server"))
		}
	}
	return h
}

func listHazard(changes []change) Hazard {
	h := Hazard{
		ID: "classical-list", Title: "a classical list kept through the upgrade",
		Risk:    "The new binary serves without an error or a warning, and no handshake is post-quantum.",
		Cure:    "Put X25519MLKEM768 first in ssl_ecdh_curve, and check the group with a client that has it.",
		Command: groupOnAddress,
	}
	changes = slices.DeleteFunc(slices.Clone(changes), func(c change) bool {
		return c.index < 0 || !c.took() || !c.hybridOnOffer() || c.to.config.NamedGroups != "" || !c.from.classical()
	})
	for _, c := range changes {
		if c.keepsClassical() {
			h.Exposures = append(h.Exposures, c.negotiates(false, "a classical list"))
		}
	}
	for _, c := range changes {
		if listsMLKEM(c.to.config) && !c.run.Provokes() && slices.ContainsFunc(h.Exposures, func(t Try) bool { return t.Run.Arm == c.run.Arm }) {
			h.Remedies = append(h.Remedies, c.negotiates(true, "the hybrid added to the list"))
		}
	}
	return h
}
