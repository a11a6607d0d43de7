package rehearse

import (
	"cmp"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

// flaws rank the patches that pqlab may propose, the worst kind first. The analysis judges the one that is chosen.
type flaws struct{ exit, lockedOut, classical int }

func (f flaws) fewer(than flaws) bool {
	return cmp.Or(cmp.Compare(f.exit, than.exit), cmp.Compare(f.lockedOut, than.lockedOut), cmp.Compare(f.classical, than.classical)) < 0
}

// question identifies an answer of a survey.
type question struct{ listener, name, client string }

// served has the answers of a survey in which the server itself made the handshake.
func served(survey []results.SurveyAnswer) map[question]results.SurveyAnswer {
	answers := map[question]results.SurveyAnswer{}
	for _, a := range survey {
		if a.Group != "" && a.Upstream == "" {
			answers[question{a.Listener, a.Name, a.Client}] = a
		}
	}
	return answers
}

func flawsOf(trial Trial, start results.TwinStep) (f flaws) {
	if start.Exit != 0 {
		return flaws{exit: 1}
	}
	before, after := served(trial.Before), served(start.Survey)
	for _, a := range start.Survey {
		if q := (question{a.Listener, a.Name, a.Client}); before[q].Group != "" && after[q].Group == "" {
			f.lockedOut++
		}
	}
	for q, a := range after {
		if q.client == scenarios.ClientPQBrowser && !scenarios.PostQuantum(a.Group) && !trial.Decision.Exempts(q.listener) {
			f.classical++
		}
	}
	return f
}
