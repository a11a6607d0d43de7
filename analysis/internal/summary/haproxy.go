package summary

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/scenarios"
)

// OnHAProxy reports whether an arm's build is of HAProxy.
func (s *Summary) OnHAProxy(arm string) bool {
	a, _ := s.Study.Matrix.Arm(arm)
	return slices.ContainsFunc(s.Study.Matrix.Builds, func(b scenarios.Build) bool {
		return b.Name == a.Build && b.Server == scenarios.HAProxy
	})
}

// rewordHAProxySteps takes the old master, which HAProxy never has, out of the
// names of its steps.
func (s *Summary) rewordHAProxySteps() {
	reword := strings.NewReplacer("keeping the old master", "keeping the old files", "the old master linger", "the old worker linger")
	for _, r := range s.Where(func(r Run) bool { return s.OnHAProxy(r.Arm) }) {
		for i := range r.Steps {
			r.Steps[i].Step = reword.Replace(r.Steps[i].Step)
		}
	}
}

const (
	haproxyTestDisk = `"$BIN" -c -f "$CONF"`
	// A worker that is leaving may still be listed, so the newest one counts.
	haproxyRunsDisk = `cmp "/proc/$(pgrep -n -P "$MASTER")/exe" "$BIN"`
)

// haproxyRunbook is the runbook of a study that swaps HAProxy.
func (s *Summary) haproxyRunbook(runs, leftOut []Run) []Section {
	backs := func(runs []Run) history {
		return slices.Concat(s.attempts(runs, fastRollback), s.attempts(runs, lateRollback))
	}
	naive := s.attempts(runs, naiveRollback)
	split := naive.where(func(a attempt) bool { return a.step.MasterBuild != "" })
	splitEvidence := ""
	if len(split) > 0 {
		splitEvidence = fmt.Sprintf("They differed after %d of %s.", len(split), table.Count(len(naive), "naive rollback"))
	}
	return []Section{
		{"HAProxy: before you begin", append(s.caveats(),
			item("Set BIN and CONF to the absolute paths of HAProxy's binary and config, ADDRESS to its host and port, and MASTER to the master's pid. "+
				"The commands below are the shell's equivalents of what pqlab did.", "", ""),
			item("Check the preconditions. HAProxy runs in master-worker mode, and was started by its absolute path. "+
				"The new binary has the features of the old, and an OpenSSL built with threads: compare their -vv. "+
				"The new config leaves the bind addresses, the threads and the shards unchanged.", `ps -ww -o args= -p "$MASTER"`, ""),
			item("Work in the master's own folder, so that relative paths mean the same, and add any further -f of its to every command below that has -c. "+
				"Put the new binary there as haproxy.new and the new config as haproxy.cfg.new.", `cd "$(readlink "/proc/$MASTER/cwd")"`, ""),
			item("Keep the old binary and the old config. HAProxy keeps no old master, so they are the only way back.",
				`cp -p "$BIN" haproxy.old && cp -p "$CONF" haproxy.cfg.old`, ""))},
		{"HAProxy: swap", unlessFailed(s.attempts(runs, forwardSwap), s.attempts(leftOut, forwardSwap), haproxyChange("new"))},
		{"HAProxy: rollback", unlessFailed(backs(runs), backs(leftOut), haproxyChange("old"))},
		{"HAProxy: do not roll back the binary alone", []Item{
			item("An old binary refuses a config with a group that it does not know. After USR2 the master runs the old binary while the worker "+
				"serves on with the new one, and the files on disk cannot start: the next restart is an outage.", "", naiveEvidence(split)),
			item("If that has happened, do not restart. Make the rollback above, with both files.", haproxyTestDisk,
				times(s.recoveries(naive), "A rollback after the refusal worked")),
		}},
		{"HAProxy: what to alert on", []Item{
			item("Failed handshakes, seen from outside the server.", handshake, strings.Join(s.controls(), " ")),
			item("A master and a worker that run different binaries. The master's version says nothing of what serves.",
				`cmp "/proc/$MASTER/exe" "/proc/$(pgrep -n -P "$MASTER")/exe"`, splitEvidence),
			item("Files on disk that cannot start.", haproxyTestDisk,
				times(naive.where(func(a attempt) bool { return !a.step.Startable }), "It failed after a naive rollback")),
			item("A fall in the post-quantum share of ssl_fc_curve in the log.", "", ""),
			item("A binary that changes on disk. Every reload runs it, so the next one, for whatever reason, is a swap: "+
				"hold the package if the binary replaces a packaged one.", "apt-mark hold haproxy", ""),
		}},
	}
}

// haproxyChange gives the items that put the files of an age, new or old, to work.
func haproxyChange(age string) func(history) []Item {
	return func(h history) []Item {
		return []Item{
			item(fmt.Sprintf("Test the %s binary with the %[1]s config, and only then install each by rename. If the test fails, stop here: "+
				"USR2 to a binary that cannot run ends master and worker.", age),
				fmt.Sprintf(`./haproxy.%s -c -f haproxy.cfg.%[1]s && cp haproxy.cfg.%[1]s "$CONF.tmp" && mv "$CONF.tmp" "$CONF" && `+
					`cp haproxy.%[1]s "$BIN.tmp" && mv "$BIN.tmp" "$BIN"`, age), h.overview()),
			item("Have the master run them. It keeps its pid, hands the listening sockets to a new worker and stops the old one.",
				`kill -USR2 "$MASTER"`, h.afterSignal("USR2")),
			item("Check that the worker, not only the master, runs the binary just installed, and that every handshake succeeds "+
				"with the group you expect. The client must know that group. If not, put back the files that were running and send USR2 again.",
				haproxyRunsDisk+" && "+handshake, h.outcome()),
			item("Check that the binary and config on disk could start. If not, the next restart is an outage.", haproxyTestDisk, times(h, "They could")),
		}
	}
}
