package summary

import (
	"fmt"
	"slices"

	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/scenarios"
)

// Hazard is an operation on nginx that is known to go wrong, with what this study saw of it.
type Hazard struct {
	// ID is the value of the label "hazard".
	ID, Title string
	// Risk says what goes wrong, Cure how to avoid it, and Command how to check.
	Risk, Cure, Command string
	// ByChance is set if the harm need not come every time.
	ByChance bool
	// Exposures took the risk, and Remedies applied the cure.
	Exposures, Remedies Tries
}

// Try is one time that a run took a risk or applied a cure.
type Try struct {
	Run Run
	// Seen says that the harm came, or that the cure worked.
	Seen     bool
	Evidence string
}

// Tries include those of inconclusive runs, which count neither way.
type Tries []Try

// Judged lists the tries of conclusive runs.
func (ts Tries) Judged() Tries {
	return slices.DeleteFunc(slices.Clone(ts), func(t Try) bool { return !t.Run.Conclusive() })
}

// Seen lists the judged tries in which the harm came, or the cure worked.
func (ts Tries) Seen() Tries {
	return slices.DeleteFunc(ts.Judged(), func(t Try) bool { return !t.Seen })
}

// Shown says whether the hazard struck, which once is enough for, and gives the evidence.
func (h Hazard) Shown() (shown bool, evidence string) {
	seen, judged := h.Exposures.Seen(), h.Exposures.Judged()
	if len(seen) > 0 {
		return true, h.Exposures.account("It struck", seen)
	}
	return false, h.Exposures.account("It struck", judged)
}

// Avoided says whether the cure worked every time, and gives the evidence. An
// inconclusive run with errors leaves that open.
func (h Hazard) Avoided() (avoided bool, evidence string) {
	judged := h.Remedies.Judged()
	failed := slices.DeleteFunc(slices.Clone(judged), func(t Try) bool { return t.Seen })
	if len(failed) > 0 {
		return false, h.Remedies.account("The cure worked", failed)
	}
	evidence = h.Remedies.account("The cure worked", judged)
	if i := slices.IndexFunc(h.Remedies, func(t Try) bool { return t.Run.Errors > 0 }); i >= 0 && len(judged) > 0 {
		r := h.Remedies[i].Run
		return false, fmt.Sprintf("%s Run %s had %s.", evidence, r.ID, table.Count(r.Errors, "error"))
	}
	return len(judged) > 0, evidence
}

// account counts the tries, and quotes the first of the examples.
func (ts Tries) account(verb string, examples Tries) string {
	judged := ts.Judged()
	var text, doubt string
	if n := len(ts) - len(judged); n > 0 {
		doubt = fmt.Sprintf("%d of %s could not be judged.", n, table.Count(len(ts), "attempt"))
	}
	if len(examples) > 0 {
		text = fmt.Sprintf("%s %d of %s. In run %s, %s.", verb, len(ts.Seen()), table.Count(len(judged), "time"), examples[0].Run.ID, examples[0].Evidence)
	}
	return table.Sentences(text, doubt)
}

// Hazards lists those that the study tried. It is empty if the only one is the
// naive rollback without its cure, which the runbook covers anyway.
func (s *Summary) Hazards() []Hazard {
	var changes []change
	for _, r := range s.Where(func(r Run) bool { return r.Loaded() && !r.Searches() }) {
		changes = append(changes, s.setupChanges(r)...)
	}
	changes = slices.DeleteFunc(changes, func(c change) bool { return c.to.server != scenarios.Nginx })
	all := []Hazard{naiveHazard(changes), winchHazard(changes), workersHazard(changes), namedHazard(changes), listHazard(changes)}
	all = slices.DeleteFunc(all, func(h Hazard) bool { return len(h.Exposures)+len(h.Remedies) == 0 })
	if len(all) == 1 && all[0].ID == naiveID && len(all[0].Remedies) == 0 {
		return nil
	}
	return all
}

// hazardSections is the runbook's part on hazards, if the study tried any.
func (s *Summary) hazardSections() []Section {
	var items []Item
	for _, h := range s.Hazards() {
		shown, harm := h.Shown()
		avoided, cure := h.Avoided()
		items = append(items,
			Item{Text: "Hazard: " + h.Title + ". " + h.Risk, Evidence: harm, Rehearsed: shown, Warning: !shown && harm != ""},
			Item{Text: h.Cure, Command: h.Command, Evidence: cure, Rehearsed: avoided, Warning: !avoided && cure != ""})
	}
	if items == nil {
		return nil
	}
	return []Section{{"Known hazards", items}}
}
