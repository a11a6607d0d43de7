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
		n := map[string]int{}
		for _, c := range claims {
			n[c.Judgement]++
		}
		return fmt.Sprintf("Of %s%s: %d reproduced, %d differing, %d not measured.",
			table.Count(len(claims), noun), whose, n[summary.Reproduced], n[summary.Differs], n[summary.NotMeasured])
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

// ownClaims gives each of the matrix's own claims a line for a terminal.
func ownClaims(s *summary.Summary) []string {
	_, own := splitClaims(s)
	var lines []string
	for _, c := range own {
		line := fmt.Sprintf("[%s] %s. Claimed: %s", c.Judgement, strings.TrimSuffix(c.Finding, "."), c.Published)
		if c.Measured != "" {
			line += "; here: " + c.Measured
		}
		if line += "."; c.Judgement == summary.NotMeasured {
			line += " " + c.Note
		}
		lines = append(lines, line)
	}
	return lines
}
