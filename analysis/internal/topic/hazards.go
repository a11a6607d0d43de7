package topic

import (
	"fmt"

	"github.com/pqlab/pqlab/analysis/internal/runbook"
	"github.com/pqlab/pqlab/analysis/internal/stats"
	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/analysis/internal/table"
)

// hazards says of each hazard that the study tried whether it did harm, and whether its cure worked.
func hazards(s *summary.Summary) summary.Topic {
	t := summary.Topic{ID: "hazards"}
	all := runbook.Hazards(s)
	if len(all) == 0 {
		return t
	}
	t.Title = "Hazards"
	var tries []hazardTry
	for _, h := range all {
		_, harm := h.Shown()
		_, cure := h.Avoided()
		finding := fmt.Sprintf("Hazard, %s: %s; %s.", h.Title, hazardShown(h), hazardAvoided(h))
		for _, evidence := range []string{harm, cure} {
			if evidence != "" {
				finding += " " + evidence
			}
		}
		t.Findings = append(t.Findings, finding)
		t.Measurements = append(t.Measurements, hazardOccurrences(s, h)...)
		t.Measurements = append(t.Measurements, hazardShares(s, h, "hazard_avoided_pct", h.CureTries)...)
		for _, try := range h.RiskTries {
			tries = append(tries, hazardTry{h.ID, "risk", try})
		}
		for _, try := range h.CureTries {
			tries = append(tries, hazardTry{h.ID, "cure", try})
		}
	}
	t.Tables, t.Details = []table.Table{hazardTable(all)}, []table.Table{hazardEvidence(tries)}
	return t
}

func hazardShown(h runbook.Hazard) string {
	shown, _ := h.Shown()
	return hazardState(h.RiskTries, shown, "shown", "risk")
}

func hazardAvoided(h runbook.Hazard) string {
	avoided, _ := h.Avoided()
	return hazardState(h.CureTries, avoided, "avoided", "cure")
}

func hazardState(tries runbook.Tries, seen bool, word, what string) string {
	switch {
	case seen:
		return word
	case len(tries) == 0:
		return what + " not tried"
	case len(tries.Judged()) == 0:
		return what + " not judged"
	}
	return "not " + word
}

// hazardOccurrences lets no claim rest on tries that were merely lucky.
func hazardOccurrences(s *summary.Summary, h runbook.Hazard) []summary.Measurement {
	all := hazardShares(s, h, "hazard_shown_pct", h.RiskTries)
	for i, m := range all {
		all[i].Caveat = caveatIf(h.ByChance && m.Value == 0, "it strikes by chance, so tries in which it did not are no proof that it cannot")
	}
	return all
}

// hazardShares gives the share of tries that were seen, for each experiment, arm and rate.
func hazardShares(s *summary.Summary, h runbook.Hazard, name string, tries runbook.Tries) (all []summary.Measurement) {
	for _, same := range summary.GroupBy(tries.Judged(), func(t runbook.Try) summary.Cell {
		return summary.Cell{Experiment: t.Run.Experiment, Arm: t.Run.Arm, Rate: t.Run.Rate}
	}) {
		seen := len(runbook.Tries(same).Seen())
		labels := s.Labels(same[0].Run.Experiment, same[0].Run.Arm)
		labels["hazard"], labels["rate"] = h.ID, fmt.Sprint(same[0].Run.Rate)
		all = append(all, summary.Measurement{
			Name: name, Labels: labels, Value: stats.Round(100 * float64(seen) / float64(len(same))), Unit: "%",
			Basis: fmt.Sprintf("%d of %s", seen, table.Count(len(same), "attempt")),
		})
	}
	return all
}

func hazardTable(all []runbook.Hazard) table.Table {
	type hazard = runbook.Hazard
	return table.Fill(table.Table{
		Name: "hazards", Title: "Hazards",
		Note: "A hazard is shown if it struck once, and avoided if its cure worked every time. Inconclusive runs are not counted.",
	}, all,
		table.Of("hazard", "", func(h hazard) table.Cell { return table.Text(h.ID) }),
		table.Of("title", "hazard", func(h hazard) table.Cell { return table.Text(h.Title) }),
		table.Of("risk", "risk", func(h hazard) table.Cell { return table.Text(hazardShown(h)) }),
		table.Of("struck", "struck", func(h hazard) table.Cell { return table.Int(len(h.RiskTries.Seen())) }),
		table.Of("risked", "of", func(h hazard) table.Cell { return table.Int(len(h.RiskTries.Judged())) }),
		table.Of("cure", "cure", func(h hazard) table.Cell { return table.Text(hazardAvoided(h)) }),
		table.Of("worked", "worked", func(h hazard) table.Cell { return table.Int(len(h.CureTries.Seen())) }),
		table.Of("cures", "of", func(h hazard) table.Cell { return table.Int(len(h.CureTries.Judged())) }))
}

type hazardTry struct {
	hazard, side string
	runbook.Try
}

func hazardEvidence(tries []hazardTry) table.Table {
	return table.Fill(table.Table{
		Name: "hazards_evidence", Title: "Each attempt at a hazard or its cure",
		Note: "Seen means that the risk did harm, or that the cure worked, in a conclusive run.",
	}, tries,
		table.Of("hazard", "hazard", func(t hazardTry) table.Cell { return table.Text(t.hazard) }),
		table.Of("side", "tried", func(t hazardTry) table.Cell { return table.Text(t.side) }),
		table.Of("run", "run", func(t hazardTry) table.Cell { return table.Text(t.Run.ID) }),
		table.Of("verdict", "verdict", func(t hazardTry) table.Cell { return table.Text(t.Run.Verdict) }),
		table.Of("seen", "seen", func(t hazardTry) table.Cell { return table.Flag(t.Seen && t.Judged()) }),
		table.Of("evidence", "evidence", func(t hazardTry) table.Cell { return table.Text(t.Evidence) }))
}
