package summary

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
)

// countRetries also weighs what went wrong in discarded attempts, since the
// attempt that took their place may have passed.
func (s *Summary) countRetries() {
	counted := map[string]bool{}
	for i := range s.Runs {
		r := &s.Runs[i]
		discarded := s.Study.DiscardedOf(r.ID)
		if r.Retries = len(discarded); r.Retries > 0 && !r.Recorded() {
			r.Retries--
		}
		for _, d := range discarded {
			for _, fault := range d.ServerFaults {
				r.Verdict, r.Reasons = verdict.Fail, slices.Insert(r.Reasons, 0, "in an attempt that then broke, "+fault)
			}
		}
		if counted[r.ID] {
			continue
		}
		counted[r.ID] = true
		s.Retries += r.Retries
		for _, d := range discarded {
			if d.Errors > 0 {
				s.Warnings = append(s.Warnings, fmt.Sprintf("%d of %d requests had failed in a discarded attempt at run %s, and no verdict counts them; "+
					"the cause may be the server, or what ended the attempt", d.Errors, d.Requests, r.ID))
			}
		}
	}
}

func (s *Summary) noteRenewals() {
	for _, r := range s.Study.Renewals {
		if len(r.Runs) > 0 {
			s.Warnings = append(s.Warnings, fmt.Sprintf("the lab was renewed (%s) for %d of %s; machines of one type differ a little, which affects comparisons between runs",
				strings.Join(r.Changes, "; "), len(r.Runs), table.Count(len(s.Study.Plan.Runs), "run")))
		}
	}
}
