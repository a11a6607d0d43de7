package summary

import (
	"fmt"
	"strings"

	"github.com/pqlab/pqlab/analysis/internal/measure"
	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
	"github.com/pqlab/pqlab/scenarios"
)

// caveats are the warnings that a runbook opens with.
func (s *Summary) caveats() []Item {
	var items []Item
	if s.Verdict != verdict.Pass {
		items = append(items, Item{Warning: true, Text: "This study's verdict is " + string(s.Verdict) + ". Read its reasons first; inconclusive runs are no evidence that anything works."})
	}
	if len(s.controls()) == 0 {
		items = append(items, Item{Warning: true, Text: "No control passed, so this study does not show that it would have seen an outage."})
	}
	if lossy := s.Where(func(r Run) bool { return r.Tolerated() && len(r.Steps) > 0 }); len(lossy) > 0 {
		requests, errors := totals(lossy)
		items = append(items, Item{Warning: true, Text: fmt.Sprintf(
			"Runs with steps that were allowed errors, such as %s, had %s in %s. The procedures below do not count them: check that yours differs from theirs.",
			lossy[0].ID, table.Count(errors, "error"), table.Count(requests, "request"))})
	}
	if s.Scaled {
		items = append(items, Item{Warning: true, Text: "This study is scaled: its rates, waits and memory are not those of the matrix."})
	}
	return items
}

// preparation is the runbook's first section.
func (s *Summary) preparation(swaps history) []Item {
	return append(s.caveats(),
		item("Set BIN and CONF to the absolute paths of nginx's binary and config, ADDRESS to its host and port, and OLD to the running master's pid. "+
			"The commands below are the shell's equivalents of what pqlab did.", "", ""),
		item("Check the preconditions. The new binary has the same prefix, paths and modules as the old: compare their -V. "+
			"The running master was started by its absolute path, is daemonised and is not PID 1. "+
			"The new config leaves the number of workers and reuseport unchanged.", "", ""),
		item("Add the running master's own -p and -g arguments, if it has any, to every command below that has -t. Its title shows them.",
			`ps -ww -o args= -p "$OLD"`, ""),
		item("Work in the config's folder, so that relative paths in a copy of it mean the same. "+
			"Put the new binary there as nginx.new and the new config as nginx.conf.new.", `cd "$(dirname "$CONF")"`, ""),
		item("Keep the old binary and the old config: both rollbacks need both.", `cp -p "$BIN" nginx.old && cp -p "$CONF" nginx.conf.old`, ""),
		item("Have memory free for two masters with their workers. It grows with workers, connections and config, so scale it to your server.",
			"", overlapEvidence(swaps.where(attempt.worked))))
}

// overlapEvidence describes the run whose PSS rose most with two masters alive.
func overlapEvidence(swaps history) string {
	var worst *measure.Memory
	rise := func(m *measure.Memory) int64 { return m.Overlap.PSS - m.Start.PSS }
	for _, a := range swaps {
		if m := a.run.Memory; m != nil && m.Overlap != nil && (worst == nil || rise(m) > rise(worst)) {
			worst = m
		}
	}
	if worst == nil {
		return ""
	}
	return fmt.Sprintf("PSS went from %.1f MB to a peak of %.1f MB: %.1f MB more.",
		float64(worst.Start.PSS)/Megabyte, float64(worst.Overlap.PSS)/Megabyte, float64(rise(worst))/Megabyte)
}

func (s *Summary) alerts(swaps, naive history) []Item {
	worked := swaps.where(attempt.worked)
	var share measure.Share
	for _, w := range worked.where(func(a attempt) bool { return scenarios.PostQuantum(a.step.Group) }).windows("WINCH") {
		share.Add(w.After)
	}
	shareEvidence := ""
	if share.PostQuantum > 0 {
		shareEvidence = fmt.Sprintf("%s of %s after WINCH were post-quantum. Your share depends on your clients.", ShareText(share), table.Count(share.Answered, "answer"))
	}
	refusal := times(naive.where(func(a attempt) bool { return !a.step.Startable }), "It failed after a naive rollback")
	var trends []string
	for _, r := range s.Soaks() {
		if r.Verdict == verdict.Pass && r.Memory.RSSSlope != nil {
			trends = append(trends, growthText(r))
		}
	}
	return []Item{
		item("Failed handshakes, seen from outside the server. A master without workers still accepts TCP connections, so a port check is not enough.",
			handshake, strings.Join(s.controls(), " ")),
		item("An [emerg] line in the error log: nginx reports a refused swap nowhere else.", "", naiveEvidence(naive)),
		item("Files on disk that cannot start.", testDisk, refusal),
		item("A fall in the post-quantum share of $ssl_curve in the access log.", "", shareEvidence),
		item("Memory that keeps rising under steady load.", "", strings.Join(trends, ", ")),
		item("Two masters that outlive the change: nginx ignores USR2 until one has quit.", "", s.blockedEvidence()),
	}
}

// blockedEvidence covers the swaps that nginx ignored while an old master lingered.
func (s *Summary) blockedEvidence() string {
	var blocked history
	for _, r := range s.Where(Run.Conclusive) {
		lingers := false
		for i, step := range r.Steps {
			if step.Kind != scenarios.Swap {
				continue
			}
			if step.Outcome == scenarios.OK {
				lingers = r.Plan.Steps[i].Linger
			} else if lingers && step.Outcome == scenarios.Refused && step.Startable {
				blocked = append(blocked, attempt{r, i, step})
			}
		}
	}
	if len(blocked) == 0 {
		return ""
	}
	return fmt.Sprintf("Refused %s while the old master lingered: %s", table.Count(len(blocked), "time"), blocked[0].step.Detail)
}

// serviceItems are never rehearsed: pqlab runs nginx without systemd or packages.
func serviceItems() []Item {
	return []Item{
		item("Under systemd, check that MainPID is the master that serves. If it is not, a reload or a stop goes to the wrong process.",
			"systemctl show --property MainPID nginx", ""),
		item("systemctl reload sends HUP, which reads the config but keeps the running binary. systemctl restart closes the port.", "", ""),
		item("If the binary replaces a packaged one, hold the package: an upgrade could put back a binary that refuses the new config.", "apt-mark hold nginx", ""),
	}
}
