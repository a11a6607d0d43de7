package layout

import (
	"fmt"

	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/analysis/internal/table"
)

func claims(s *summary.Summary) table.Table {
	type claim = summary.Claim
	return table.Fill(table.Table{Name: "claims", Title: "Claim by claim", Note: ClaimsLine(s)}, s.Claims,
		table.Of("finding", "finding", func(c claim) table.Cell { return table.Text(c.Finding) }),
		table.Of("published", "published", func(c claim) table.Cell { return table.Text(c.Published) }),
		table.Of("measured", "measured here", func(c claim) table.Cell { return table.Text(c.Measured) }),
		table.Of("judgement", "judgement", func(c claim) table.Cell { return table.Text(c.Judgement) }),
		table.Of("rule", "rule", func(c claim) table.Cell { return table.Text(c.Rule) }),
		table.Of("note", "note", func(c claim) table.Cell { return table.Text(c.Note) }),
	)
}

// ClaimsLine counts the judgements and names the source.
func ClaimsLine(s *summary.Summary) string {
	n := map[string]int{}
	for _, c := range s.Claims {
		n[c.Judgement]++
	}
	return fmt.Sprintf("Of %s: %d reproduced, %d differing, %d not measured. Source: %s",
		summary.Count(len(s.Claims), "published finding"), n[summary.Reproduced], n[summary.Differs], n[summary.NotMeasured], s.Source)
}
