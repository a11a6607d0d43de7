package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/analysis/internal/table"
)

func claimsTable(s *summary.Summary) table.Table {
	type claim = summary.Claim
	return table.Fill(table.Table{Name: "claims", Title: "Claim by claim", Note: claimsLine(s)}, s.Claims,
		table.Of("finding", "finding", func(c claim) table.Cell { return table.Text(c.Finding) }),
		table.Of("published", claimsColumn(s), func(c claim) table.Cell { return table.Text(c.Published) }),
		table.Of("measured", "measured here", func(c claim) table.Cell { return table.Text(c.Measured) }),
		table.Of("judgement", "judgement", func(c claim) table.Cell { return table.Text(c.Judgement) }),
		table.Of("rule", "rule", func(c claim) table.Cell { return table.Text(c.Rule) }),
		table.Of("note", "note", func(c claim) table.Cell { return table.Text(c.Note) }),
	)
}

// splitClaims separates the published study's findings from the matrix's own claims.
func splitClaims(s *summary.Summary) (published, own []summary.Claim) {
	n := slices.IndexFunc(s.Claims, func(c summary.Claim) bool { return c.Measurement != "" })
	if n < 0 {
		return s.Claims, nil
	}
	return s.Claims[:n], s.Claims[n:]
}

// claimsQuestion is what the claims answer.
func claimsQuestion(s *summary.Summary) string {
	if _, own := splitClaims(s); len(own) > 0 {
		return "Did the claims hold?"
	}
	return "Did the published study reproduce?"
}

// claimsColumn heads the figures that are put to the test.
func claimsColumn(s *summary.Summary) string {
	if _, own := splitClaims(s); len(own) > 0 {
		return "claimed"
	}
	return "published"
}

// claimsLine counts the judgements and names the source.
func claimsLine(s *summary.Summary) string {
	tally := func(claims []summary.Claim, noun, whose string) string {
		n, outside := map[string]int{}, 0
		for _, c := range claims {
			n[c.Judgement]++
			if c.Judgement == summary.Reproduced && c.OutsideInterval {
				outside++
			}
		}
		caveat := ""
		if outside > 0 {
			caveat = fmt.Sprintf(" (%d only by the tolerance)", outside)
		}
		return fmt.Sprintf("Of %s%s: %d reproduced%s, %d differing, %d not measured.",
			table.Count(len(claims), noun), whose, n[summary.Reproduced], caveat, n[summary.Differs], n[summary.NotMeasured])
	}
	published, own := splitClaims(s)
	var parts []string
	if len(own) > 0 {
		parts = append(parts, tally(own, "claim", " in the matrix"))
	}
	if len(published) > 0 {
		parts = append(parts, tally(published, "published finding", ""), "Source: "+s.Source)
	}
	return strings.Join(parts, " ")
}

// ownClaims gives a line to each of the matrix's claims that is not required.
func ownClaims(s *summary.Summary) (lines []string) {
	_, own := splitClaims(s)
	for _, c := range own {
		if !c.Required {
			lines = append(lines, claimLine(c.Judgement, c))
		}
	}
	return lines
}

// requiredClaims gives a line to each required claim, the worst first.
func requiredClaims(s *summary.Summary) (lines []string) {
	add := func(judgement string, word summary.Requirement) {
		for _, c := range s.RequiredWith(judgement) {
			lines = append(lines, claimLine(string(word), c))
		}
	}
	add(summary.Differs, summary.ClaimsViolated)
	add(summary.NotMeasured, summary.ClaimsUndecided)
	add(summary.Reproduced, summary.ClaimsHeld)
	return lines
}

func claimLine(word string, c summary.Claim) string {
	line := fmt.Sprintf("[%s] %s. Claimed: %s", word, strings.TrimSuffix(c.Finding, "."), c.Published)
	if c.Measured != "" {
		line += "; here: " + c.Measured
	}
	if line += "."; c.Judgement == summary.NotMeasured || c.OutsideInterval {
		line += " " + c.Note
	}
	return line
}
