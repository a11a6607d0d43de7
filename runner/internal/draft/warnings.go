package draft

import (
	"slices"

	"github.com/pqlab/pqlab/runner/internal/nginxconf"
	"github.com/pqlab/pqlab/scenarios"
)

// finding says what will happen, and how to avoid it.
type finding struct {
	kind scenarios.WarningKind
	// text goes into the results, so it names no file. see has the place of what it refers to.
	text, see string
	// write is the directive that the text advises in place of theirs, and add what it advises at the end of their value.
	write, add string
}

// warning is a finding with each place that causes it.
type warning struct {
	finding
	places []nginxconf.Place
}

func (d *drafter) report(at *directive, f finding) {
	w := d.found[f]
	if w == nil {
		w = &warning{finding: f}
		d.found[f], d.warnings = w, append(d.warnings, w)
	}
	w.places = append(w.places, at.Place)
}

// warn reports a finding that bars no go.
func (d *drafter) warn(at *directive, text string) {
	d.report(at, finding{kind: scenarios.Advice, text: text})
}

func (w *warning) typed() scenarios.Warning {
	var places []string
	for _, p := range w.places {
		places = append(places, place(p))
	}
	at := listAtMost(places, 5)
	if w.see != "" {
		at += " (see " + w.see + ")"
	}
	return scenarios.Warning{Kind: w.kind, At: at, Text: w.text}
}

// maxWarnings bounds the warnings in a matrix; the terminal gets them all.
const maxWarnings = 25

// firstWarnings keeps the first of every kind, since one is enough to bar a go.
func firstWarnings(all []scenarios.Warning) (kept []scenarios.Warning) {
	for _, w := range all {
		if len(kept) < maxWarnings || !slices.ContainsFunc(kept, func(other scenarios.Warning) bool { return other.Kind == w.Kind }) {
			kept = append(kept, w)
		}
	}
	return kept
}
