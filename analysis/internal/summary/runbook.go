package summary

import (
	"fmt"
	"slices"

	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/scenarios"
)

// Section is one part of the runbook. Its strings are plain text.
type Section struct {
	Title string `json:"title"`
	Items []Item `json:"items"`
}

// Item is one instruction, check or warning, in the order to follow.
type Item struct {
	Text string `json:"text"`
	// Command is for a shell, and may be empty.
	Command string `json:"command"`
	// Evidence is what this study saw, and may be empty.
	Evidence string `json:"evidence"`
	// Rehearsed is set only if this study saw what Text says.
	Rehearsed bool `json:"rehearsed"`
	// Warning is set if Text is about the study, and so nothing to rehearse.
	Warning bool `json:"warning"`
}

// item is rehearsed exactly if there is evidence for it.
func item(text, command, evidence string) Item {
	return Item{Text: text, Command: command, Evidence: evidence, Rehearsed: evidence != ""}
}

// runbook draws on the conclusive runs that made steps under load. It has a part
// for each kind of server that the study plans to swap.
func (s *Summary) runbook() []Section {
	part := func(haproxy bool, write func(runs, leftOut []Run) []Section) []Section {
		if !slices.ContainsFunc(s.Study.Plan.Runs, func(r scenarios.Run) bool {
			return slices.ContainsFunc(r.Steps, func(step scenarios.Step) bool { return step.Kind == scenarios.Swap }) && s.OnHAProxy(r.Arms[0]) == haproxy
		}) {
			return nil
		}
		rehearses := func(r Run) bool { return s.OnHAProxy(r.Arm) == haproxy && r.Loaded() && !expectsErrors(r) }
		return write(
			s.Where(func(r Run) bool { return rehearses(r) && r.Conclusive() && isLive(r) }),
			s.Where(func(r Run) bool { return rehearses(r) && !r.Conclusive() }))
	}
	return append([]Section{}, slices.Concat(part(false, s.nginxRunbook), part(true, s.haproxyRunbook))...)
}

func (s *Summary) nginxRunbook(runs, leftOut []Run) []Section {
	give := func(p procedure, items func(history) []Item) []Item {
		return unlessFailed(s.attempts(runs, p), s.attempts(leftOut, p), items)
	}
	swaps := s.attempts(runs, forwardSwap)
	naive := s.attempts(s.Where(func(r Run) bool { return r.Conclusive() && r.Loaded() && !s.OnHAProxy(r.Arm) }), naiveRollback)
	return slices.Concat([]Section{
		{"Before you begin", s.preparation(swaps)},
		{"Swap", give(forwardSwap, swapItems)},
		{"Fast rollback, while the old master lives", give(fastRollback, fastRollbackItems)},
		{"Late rollback, after the old master has quit", give(lateRollback, lateRollbackItems)},
		{"Do not roll back the binary alone", s.naiveItems(naive)},
	}, s.hazardSections(), []Section{
		{"What to alert on", s.alerts(swaps, naive)},
		{"systemd and packages", serviceItems()},
	})
}

// unlessFailed gives a procedure's items, or only a warning if it ever went wrong,
// or may have in the attempts that could not be judged.
func unlessFailed(h, unjudged history, items func(history) []Item) []Item {
	doubt := ""
	if len(unjudged) > 0 {
		doubt = fmt.Sprintf("%d of %s could not be judged.", len(unjudged), table.Count(len(h)+len(unjudged), "attempt"))
	}
	if bad := h.where(func(a attempt) bool { return !a.worked() }); len(bad) > 0 {
		return withheld(table.Sentences(failure(bad, h), doubt))
	}
	for _, a := range unjudged {
		switch {
		case !a.run.Recorded():
			return withheld(doubt + " The records of run " + a.run.ID + " could not be read.")
		case a.run.Errors > 0:
			return withheld(doubt + " Run " + a.run.ID + " had " + table.Count(a.run.Errors, "error") + ".")
		case a.step.Outcome != scenarios.OK || !a.step.Startable:
			return withheld(doubt + " In run " + a.run.ID + " the step did not end well.")
		}
	}
	if doubt == "" {
		return items(h)
	}
	return append([]Item{{Warning: true, Text: doubt + " Their runs had no errors, but are no evidence below."}}, items(h)...)
}

func withheld(evidence string) []Item {
	return []Item{{
		Text:     "Not recommended: this study did not see it work every time. Find the cause and repeat the study before you rely on it.",
		Evidence: evidence, Warning: true,
	}}
}

func failure(bad, all history) string {
	first := bad[0]
	why := "what the step left on disk could not start"
	if len(first.run.Reasons) > 0 {
		why = first.run.Reasons[0]
	}
	return fmt.Sprintf("%d of %s went wrong or were part of a run that failed. In run %s, %s.", len(bad), table.Count(len(all), "attempt"), first.run.ID, why)
}

const (
	installNew = `cp nginx.conf.new "$CONF.tmp" && mv "$CONF.tmp" "$CONF" && cp nginx.new "$BIN.tmp" && mv "$BIN.tmp" "$BIN"`
	installOld = `cp nginx.conf.old "$CONF.tmp" && mv "$CONF.tmp" "$CONF" && cp nginx.old "$BIN.tmp" && mv "$BIN.tmp" "$BIN"`
	testNew    = `./nginx.new -t -c "$PWD/nginx.conf.new"`
	testOld    = `./nginx.old -t -c "$PWD/nginx.conf.old"`
	// A socket without a worker accepts and then hangs, and with reuseport only some may be so.
	handshake = `(for i in $(seq 20); do timeout 5 openssl s_client -brief -connect "$ADDRESS" </dev/null || { echo FAILED; exit 1; }; done)`
	testDisk  = `"$BIN" -t -c "$CONF"`
)

// hasWorkers matches the whole title, which leaves out workers that are shutting down.
func hasWorkers(master string) string {
	return fmt.Sprintf(`pgrep -P "$%s" -fx 'nginx: worker process'`, master)
}

func swapItems(h history) []Item {
	return slices.Concat(
		[]Item{item("Test the new binary with the new config, and only then install each by rename. If the test fails, stop here.",
			testNew+" && "+installNew, h.overview())},
		handOver(h, "OLD", "NEW", "make the fast rollback now, which begins with the old files and HUP to OLD.", "Until you do, the fast rollback is open."))
}

func lateRollbackItems(h history) []Item {
	return slices.Concat(
		[]Item{
			item("Set CURRENT afresh to the pid of the master that serves now: a pid noted earlier may be another process's by now. "+
				"This server must have only one master.", `pgrep -af '^nginx: master process'`, ""),
			item("Test the old binary with the old config, and only then put back both of them, each by rename. If the test fails, stop here.",
				testOld+" && "+installOld, h.overview()),
		},
		handOver(h, "CURRENT", "BACK", "make the fast rollback now, with CURRENT for OLD, BACK for NEW and the new files for the old.", ""))
}

// handOver is the signals of a swap, from one master to the next, each named by its shell variable.
func handOver(h history, from, to, retreat, beforeQuit string) []Item {
	kill := func(signal string) string { return fmt.Sprintf(`kill -%s "$%s"`, signal, from) }
	quit := h.where(func(a attempt) bool { return !a.run.Plan.Steps[a.index].KeepOld && !a.run.Plan.Steps[a.index].Linger })
	return []Item{
		item("Start a second master beside the running one.", kill("USR2"), h.afterSignal("USR2")),
		item("Check that a second master exists, and set "+to+" to its pid. It must run the binary just installed, and have workers: the command must list their pids. "+
			"Do not trust the pid file. If the check fails, do not send WINCH, which would stop the only workers: "+
			"stop the second master if there is one, and put back the files that were running.",
			fmt.Sprintf(`%s=$(pgrep -P "$%s" -f 'master process') && cmp "/proc/$%[1]s/exe" "$BIN" && `, to, from)+hasWorkers(to), h.outcome()),
		item("Stop the workers of the master that is leaving.", kill("WINCH"), h.afterSignal("WINCH")),
		item("Check that every handshake succeeds, with the group you expect. The client must know that group. "+
			"If one fails, do not send QUIT: "+retreat, handshake, h.outcome()),
		item(table.Sentences("Stop the master that is leaving.", beforeQuit), kill("QUIT"), h.afterSignal("QUIT")),
		exited(quit, from),
		startable(h),
	}
}

func fastRollbackItems(h history) []Item {
	return []Item{
		item("Put back the old config and the old binary, each by rename.", installOld, h.overview()),
		item("Have the old master start its workers again.", `kill -HUP "$OLD"`, h.afterSignal("HUP")),
		item("Check that the old master has workers and that they answer. If not, leave the new master running.",
			hasWorkers("OLD")+" && "+handshake, h.outcome()),
		item("Stop the new master.", `kill -QUIT "$NEW"`, h.afterSignal("QUIT")),
		exited(h, "NEW"),
		startable(h),
	}
}

func times(h history, what string) string {
	if len(h) == 0 {
		return ""
	}
	return fmt.Sprintf("%s %d of %s.", what, len(h), table.Count(len(h), "time"))
}

func exited(h history, master string) Item {
	return item("Check that this master has exited and that handshakes still succeed.",
		fmt.Sprintf(`! ps -p "$%s" && %s`, master, handshake), times(h, "It exited, and the other served,"))
}

func startable(h history) Item {
	return item("Check that the binary and config on disk could start. If not, the next restart is an outage.", testDisk, times(h, "They could"))
}

// naiveEvidence covers the refusals that left files which cannot start.
func naiveEvidence(naive history) string {
	refused := naive.where(func(a attempt) bool { return a.step.Outcome == scenarios.Refused && !a.step.Startable })
	if len(refused) == 0 {
		return ""
	}
	return fmt.Sprintf("Refused %d of %s, leaving files that could not start: %s", len(refused), table.Count(len(naive), "time"), refused[0].step.Detail)
}

func (s *Summary) naiveItems(naive history) []Item {
	return []Item{
		item("An old binary refuses a config with a group that it does not know. USR2 then changes nothing, only the error log says so, "+
			"and the files on disk cannot start: the next restart is an outage.", "", naiveEvidence(naive)),
		item("If that has happened, do not restart. Make the late rollback, and check the files on disk.", testDisk,
			times(s.recoveries(naive), "A late rollback after the refusal worked")),
	}
}

// recoveries lists the late rollbacks that came straight after a refused naive one, if all worked.
func (s *Summary) recoveries(naive history) history {
	var h history
	for _, a := range naive.where(func(a attempt) bool { return a.step.Outcome == scenarios.Refused }) {
		h = append(h, s.attempts([]Run{a.run}, lateRollback).where(func(late attempt) bool { return late.index == a.index+1 })...)
	}
	if len(h.where(attempt.worked)) < len(h) {
		return nil
	}
	return h
}
