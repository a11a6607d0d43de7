package summary

import (
	"github.com/pqlab/pqlab/analysis/internal/measure"
	"github.com/pqlab/pqlab/analysis/internal/publish"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
	"github.com/pqlab/pqlab/scenarios"
)

// inspect fills in Damage, and returns the damage that makes a run unusable, by the
// run's ID. Any other damage is added to the study's Reasons.
func (s *Summary) inspect(dir string) map[string]string {
	unusable := map[string]string{}
	for _, damage := range publish.Inspect(dir, s.Study) {
		s.Damage = append(s.Damage, damage.Detail)
		if damage.Run != "" {
			unusable[damage.Run] = damage.Detail
		} else {
			s.Reasons = append(s.Reasons, damage.Detail)
		}
	}
	return unusable
}

// unusableRun stands for a run that is lost, damaged or another study's.
func (s *Summary) unusableRun(plan scenarios.Run, why string) (rows []Run) {
	for _, r := range measure.Blanks(plan, s.ServerOf) {
		r.Evidence.Unreadable = why
		rows = append(rows, Run{Run: r, Judgement: verdict.Judgement{Verdict: verdict.Inconclusive, Reasons: []string{why}, Warnings: []string{}}})
	}
	return rows
}
