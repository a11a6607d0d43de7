package nginx

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
)

// complaint is the first line of the gravest kind in nginx's output, from its
// level onwards.
func complaint(text string) string {
	for _, level := range []string{"[emerg]", "[alert]", "[crit]"} {
		if i := strings.Index(text, level); i >= 0 {
			line, _, _ := strings.Cut(text[i:], "\n")
			return line
		}
	}
	return "nginx gave no reason"
}

// Faults implements server.Server. To the deaths that were seen it adds those
// that only a master can know of: a worker that crashed on its way out, or that
// came and went between two samples. It also reports a log that could not be written.
func (n *nginx) Faults() []results.Fault {
	log := n.Log().Text()
	faults, seen := n.Family.Faults(), n.Family.Seen()
	for _, match := range regexp.MustCompile(`worker process (\d+) exited on signal (\d+)`).FindAllStringSubmatch(log, -1) {
		pid, _ := strconv.Atoi(match[1])
		counted := slices.ContainsFunc(seen, func(m server.Member) bool { return m.PID == pid && m.Role != "" && !m.Dismissed })
		if !counted {
			faults = append(faults, results.Fault{Blame: results.BlameServer, Detail: fmt.Sprintf("worker %d died of signal %s", pid, match[2])})
		}
	}
	if line := regexp.MustCompile(`.*\(28: No space left on device\).*`).FindString(log); line != "" {
		faults = append(faults, results.Fault{Blame: results.BlameLab, Detail: "the target's disk was full for a time, so nginx's logs are incomplete: " + complaint(line)})
	}
	return faults
}
