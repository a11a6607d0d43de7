// Package claims sets what others say beside what a study measured: the findings
// of a published study, and the claims of the matrix itself. Each becomes a band
// and the figures to hold against it, and judge decides. No claim sets a verdict.
package claims

import (
	"fmt"

	"github.com/pqlab/pqlab/analysis/internal/summary"
)

// Add judges the published findings and then the matrix's claims, which need the
// topics' measurements.
func Add(s *summary.Summary) {
	s.Claims, s.Differences = []summary.Claim{}, differences(s)
	if published := s.Study.Matrix.Published; published != nil {
		s.Source = published.Source
		for _, f := range published.Findings {
			s.Claims = append(s.Claims, publishedClaim(s, f))
		}
	}
	for _, claim := range s.Study.Matrix.Claims {
		s.Claims = append(s.Claims, matrixClaim(s, claim))
	}
}

// band is the values that a claim allows, both ends included.
type band struct {
	low, high float64
	// name is what a note calls it.
	name string
}

// figure is the range of one measured value.
type figure struct {
	low, high float64
	// obstacle, if set, is a sentence that says why the figure cannot be judged.
	obstacle string
	// label tells it from the claim's other figures.
	label string
}

// judge takes a claim to be about every one of its figures, of which it has at
// least one. One that is wholly outside the band refutes it, and it is reproduced
// only if all are inside.
func judge(b band, figures ...figure) (judgement string, notes []string) {
	var inside, wide int
	var outside, unjudged []figure
	for _, f := range figures {
		switch {
		case f.obstacle != "":
			unjudged = append(unjudged, f)
		case b.low <= f.low && f.high <= b.high:
			inside++
		case f.high < b.low || f.low > b.high:
			outside = append(outside, f)
		default:
			wide++
		}
	}
	if len(figures) > 1 {
		notes = append(notes, fmt.Sprintf("%d measurements match, and all are judged: %d inside, %d outside, %d too wide, %d in doubt.",
			len(figures), inside, len(outside), wide, len(unjudged)))
	}
	switch {
	case inside == len(figures):
		return summary.Reproduced, notes
	case len(outside) > 0:
		if len(outside) < len(figures) {
			notes = append(notes, "One that is outside is "+outside[0].label+".")
		}
		return summary.Differs, notes
	case len(unjudged) > 0:
		return summary.NotMeasured, append(notes, unjudged[0].obstacle)
	}
	return summary.NotMeasured, append(notes,
		"Too wide to tell: it lies partly within the "+b.name+" and partly outside. More trials or a quieter lab would settle it.")
}
