package topic

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/pqlab/pqlab/analysis/internal/stats"
	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/scenarios"
)

// claimListed is how many names or values a note lists.
const claimListed = 8

// claims judges the matrix's claims. It reads measurements and sets no verdict.
func claims(s *summary.Summary) []summary.Claim {
	var all []summary.Claim
	for _, claim := range s.Study.Matrix.Claims {
		all = append(all, judgeClaim(s, claim))
	}
	return all
}

func judgeClaim(s *summary.Summary, claim scenarios.Claim) summary.Claim {
	named := slices.DeleteFunc(slices.Clone(s.Measurements), func(m summary.Measurement) bool { return m.Name != claim.Measurement })
	matches := slices.DeleteFunc(slices.Clone(named), func(m summary.Measurement) bool { return !claimMatches(claim.Where, m) })
	unit, subject := "", claim.Measurement
	if len(named) > 0 {
		unit = named[0].Unit
	}
	if len(claim.Where) > 0 {
		subject += " (" + summary.LabelText(claim.Where) + ")"
	}
	c := summary.Claim{Finding: claim.Text, Measurement: claim.Measurement, Published: claimBand(claim, unit), Judgement: summary.NotMeasured}
	c.Rule = fmt.Sprintf("Reproduced if the whole range of %s is %s; differs if wholly outside.", subject, c.Published)
	var notes []string
	switch {
	case len(named) == 0:
		notes = []string{claimUnknown(claim.Measurement, s.Measurements)}
	case len(matches) == 0:
		notes = []string{claimUnmatched(claim, named)}
	default:
		c.Measured = claimMeasured(matches)
		c.Judgement, notes = claimJudgement(claim, matches)
		if out := claimLeftOut(s, claim, matches); len(out) > 0 {
			notes = append(notes, "Left out: "+table.Count(len(summary.Whole(out)), "inconclusive run")+".")
			if i := slices.IndexFunc(out, func(r summary.Run) bool { return !claimCovered(s, r) }); i >= 0 && c.Judgement == summary.Reproduced {
				c.Judgement = summary.NotMeasured
				notes = append(notes, fmt.Sprintf("Not judged: it holds for the rest, but arm %s has no conclusive trial in %s.", out[i].Arm, out[i].Experiment))
			}
		}
		if s.Scaled && c.Judgement != summary.NotMeasured {
			notes = append(notes, "This study is scaled.")
		}
	}
	c.Note = strings.TrimSpace(strings.Join(append(notes, claim.Note), " "))
	return c
}

func claimMatches(where map[string]string, m summary.Measurement) bool {
	for label, value := range where {
		if has, ok := m.Labels[label]; !ok || has != value {
			return false
		}
	}
	return true
}

func claimRange(m summary.Measurement) (low, high float64) {
	if m.Range == nil {
		return stats.Round(m.Value), stats.Round(m.Value)
	}
	return stats.Round(min(m.Range[0], m.Value)), stats.Round(max(m.Range[1], m.Value))
}

// claimJudgement takes a claim to be about every match: one that is wholly
// outside refutes it, and it is reproduced only if all are inside.
func claimJudgement(claim scenarios.Claim, matches []summary.Measurement) (judgement string, notes []string) {
	least, most := *cmp.Or(claim.Min, new(math.Inf(-1))), *cmp.Or(claim.Max, new(math.Inf(1)))
	var inside, wide int
	var outside, doubted []summary.Measurement
	for _, m := range matches {
		switch low, high := claimRange(m); {
		case m.Doubt != "":
			doubted = append(doubted, m)
		case least <= low && high <= most:
			inside++
		case high < least || low > most:
			outside = append(outside, m)
		default:
			wide++
		}
	}
	if len(matches) > 1 {
		notes = append(notes, fmt.Sprintf("%d measurements match, and all are judged: %d inside, %d outside, %d too wide, %d in doubt.",
			len(matches), inside, len(outside), wide, len(doubted)))
	}
	switch {
	case inside == len(matches):
		return summary.Reproduced, notes
	case len(outside) > 0:
		if m := outside[0]; len(outside) < len(matches) {
			notes = append(notes, fmt.Sprintf("Outside is, for one, %s with %s.", figureText(m.Value, m.Unit), summary.LabelText(m.Labels)))
		}
		return summary.Differs, notes
	case len(doubted) > 0:
		return summary.NotMeasured, append(notes, "Not judged: "+strings.TrimSuffix(doubted[0].Doubt, ".")+".")
	}
	return summary.NotMeasured, append(notes,
		"Too wide to tell: it lies partly within the claimed range and partly outside. More trials or a quieter lab would settle it.")
}

// claimLeftOut lists the inconclusive runs that the claim may be about.
func claimLeftOut(s *summary.Summary, claim scenarios.Claim, matches []summary.Measurement) []summary.Run {
	from, to := claim.Where["from"], claim.Where["to"]
	return s.Where(func(r summary.Run) bool {
		if r.Conclusive() || from != "" && to != "" && r.Arm != from && r.Arm != to {
			return false
		}
		labels := withRate(map[string]string{}, r.Rate)
		if r.Plan.Link != nil {
			labels = wireLinkLabels(r.Plan.Link)
		}
		maps.Copy(labels, s.Labels(r.Experiment, r.Arm))
		for label, value := range claim.Where {
			if has, ok := labels[label]; ok && has != value {
				return false
			}
		}
		return slices.ContainsFunc(matches, func(m summary.Measurement) bool {
			return claimBase(s, m.Labels["experiment"]) == claimBase(s, r.Experiment)
		})
	})
}

// claimCovered reports whether another trial stands in for an inconclusive one.
func claimCovered(s *summary.Summary, out summary.Run) bool {
	return slices.ContainsFunc(s.Runs, func(r summary.Run) bool {
		return r.Conclusive() && r.Experiment == out.Experiment && r.Arm == out.Arm && r.Rate == out.Rate
	})
}

// claimBase is an experiment's name as the matrix wrote it.
func claimBase(s *summary.Summary, experiment string) string {
	for _, e := range s.Study.Matrix.Experiments {
		if e.Name == experiment {
			return cmp.Or(e.Base, e.Name)
		}
	}
	return experiment
}

func claimMeasured(matches []summary.Measurement) string {
	m := matches[0]
	low, high := claimRange(m)
	for _, other := range matches[1:] {
		from, to := claimRange(other)
		low, high = min(low, from), max(high, to)
	}
	value, span := figureText(m.Value, m.Unit), figureText(low, m.Unit)
	var about []string
	if low != high {
		span += " to " + figureText(high, m.Unit)
		about = append(about, span)
	}
	if len(matches) > 1 {
		return fmt.Sprintf("%s (%d measurements)", span, len(matches))
	}
	if m.Basis != "" {
		about = append(about, m.Basis)
	}
	if len(about) == 0 {
		return value
	}
	return value + " (" + strings.Join(about, "; ") + ")"
}

func claimBand(claim scenarios.Claim, unit string) string {
	write := func(x *float64) string { return withUnit(strconv.FormatFloat(*x, 'f', -1, 64), unit) }
	switch {
	case claim.Max == nil:
		return "at least " + write(claim.Min)
	case claim.Min == nil:
		return "at most " + write(claim.Max)
	case *claim.Min == *claim.Max:
		return "exactly " + write(claim.Min)
	}
	return write(claim.Min) + " to " + write(claim.Max)
}

// claimUnknown offers the names that share most of their words with the missing one.
func claimUnknown(name string, all []summary.Measurement) string {
	text := "This study has no measurement " + name
	if len(all) == 0 {
		return text + ", nor any other."
	}
	likeness := map[string]int{}
	for _, m := range all {
		shared := 0
		for word := range strings.SplitSeq(strings.ToLower(name), "_") {
			if strings.Contains("_"+m.Name+"_", "_"+word+"_") {
				shared += len(word)
			}
		}
		likeness[m.Name] = shared
	}
	names := slices.Sorted(maps.Keys(likeness))
	similar := slices.DeleteFunc(slices.Clone(names), func(n string) bool { return likeness[n] == 0 })
	if len(similar) == 0 {
		return text + ", and none like it. It has " + claimList(names) + "."
	}
	slices.SortStableFunc(similar, func(a, b string) int { return cmp.Or(likeness[b]-likeness[a], len(a)-len(b)) })
	return text + ". Similar ones: " + claimList(similar) + "."
}

// claimUnmatched says which of a claim's labels no measurement bears, and what they bear instead.
func claimUnmatched(claim scenarios.Claim, named []summary.Measurement) string {
	text := fmt.Sprintf("This study has no %s with %s", claim.Measurement, summary.LabelText(claim.Where))
	var sets []string
	for _, m := range named {
		borne := maps.Clone(m.Labels)
		maps.DeleteFunc(borne, func(label, _ string) bool { _, asked := claim.Where[label]; return !asked })
		if len(borne) < len(claim.Where) {
			borne = m.Labels
		}
		if set := "(" + summary.LabelText(borne) + ")"; !slices.Contains(sets, set) {
			sets = append(sets, set)
		}
	}
	return text + ". It has that measurement with " + claimList(sets) + "."
}

func claimList(items []string) string {
	if more := len(items) - claimListed; more > 0 {
		return fmt.Sprintf("%s and %d more in tables/measurements.csv", strings.Join(items[:claimListed], ", "), more)
	}
	return strings.Join(items, ", ")
}
