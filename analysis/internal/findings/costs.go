package findings

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/analysis/internal/table"
)

// costs states CPU and its changes. Interleaved figures come first, and stand
// in for a ladder's where they answer the same question.
func costs(s *summary.Summary) []string {
	var paired, unpaired []summary.Comparison
	for _, c := range s.Comparisons {
		if c.Paired {
			paired = append(paired, c)
		} else if !superseded(s, c) {
			unpaired = append(unpaired, c)
		}
	}
	var first, second []string
	for _, arms := range summary.GroupBy(s.Ladders, func(l summary.Ladder) string { return l.Experiment }) {
		compared := slices.ContainsFunc(unpaired, func(c summary.Comparison) bool { return c.Experiment == arms[0].Experiment })
		if arms[0].Interleaved {
			first = append(first, cost(arms)...)
		} else if compared || len(s.Comparisons) == 0 {
			second = append(second, cost(arms)...)
		}
	}
	return slices.Concat(first, changes(s, paired), second, changes(s, unpaired))
}

func superseded(s *summary.Summary, c summary.Comparison) bool {
	return slices.ContainsFunc(s.Comparisons, func(p summary.Comparison) bool {
		return p.Paired && p.Interval != nil && p.From == c.From && p.To == c.To && s.SameWork(p.Experiment, c.Experiment)
	})
}

// mostChanges is how many pairs of one experiment are told one by one.
const mostChanges = 10

func changes(s *summary.Summary, comparisons []summary.Comparison) []string {
	var lines []string
	for _, own := range summary.GroupBy(comparisons, func(c summary.Comparison) string { return c.Experiment }) {
		if pairs := len(summary.GroupBy(own, func(c summary.Comparison) [2]string { return [2]string{c.From, c.To} })); pairs > mostChanges {
			lines = append(lines, fmt.Sprintf("The changes between %d pairs of arms (%s) are in the table of comparisons, with their intervals and warnings.",
				pairs, own[0].Experiment))
		} else {
			lines = append(lines, eachChange(s, own)...)
		}
	}
	return lines
}

func eachChange(s *summary.Summary, comparisons []summary.Comparison) []string {
	var lines []string
	for _, c := range comparisons {
		// The table has the latency of a control, which decides nothing.
		if c.Metric == summary.ComparedP50 && (c.Control || c.Delta == nil && !c.TooNoisy) {
			continue
		}
		what, where := "Server CPU", c.Experiment
		if c.Metric == summary.ComparedP50 {
			what = "Median latency"
		}
		if c.Paired {
			where += " at " + table.Thousands(c.Rates[0]) + "/s"
		}
		if c.Control {
			where += ", a control of identical arms"
		}
		line := fmt.Sprintf("%s from %s to %s (%s): ", what, c.From, c.To, where)
		if c.TooNoisy {
			lines = append(lines, line+c.Note+".")
			continue
		}
		if c.Delta == nil {
			line += "not measured"
		} else {
			line += fmt.Sprintf("%+.0f µs, %+.1f%%", *c.Delta, *c.DeltaPct)
		}
		if c.Interval != nil {
			line += fmt.Sprintf(" (95%% interval %+.1f%% to %+.1f%%)", c.Interval[0], c.Interval[1])
		}
		if c.Note != "" {
			line += "; " + c.Note
		}
		if s.BiasedIn(c.Experiment) {
			line += "; not to be trusted, since the control's arms differ"
		}
		lines = append(lines, line+".")
	}
	return lines
}

func cost(arms []summary.Ladder) []string {
	var parts []string
	caveat := ""
	for _, l := range arms {
		if l.CPU == nil {
			continue
		}
		part := fmt.Sprintf("%s %.0f µs", l.Arm, *l.CPU)
		if l.Interleaved {
			part += fmt.Sprintf(" (%s/s)", table.Thousands(int(*l.Ceiling)))
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return nil
	}
	if slices.ContainsFunc(arms, func(l summary.Ladder) bool { return !slices.Equal(l.Rates(), arms[0].Rates()) }) {
		caveat = " The arms passed at different rates, so these figures do not compare."
	}
	what := arms[0].Unit
	if arms[0].Interleaved {
		what += ", and the ceiling that it implies"
	}
	return []string{fmt.Sprintf("Server CPU for a %s (%s): %s.%s", what, arms[0].Experiment, strings.Join(parts, ", "), caveat)}
}
