// Package draft is `pqlab init`. It drafts a matrix that rehearses the move to post-quantum
// TLS for a server like an operator's own. It works on text alone: it opens no file,
// runs nothing and contacts nobody.
//
// Only numbers, names of files, flags and modules, and lists of groups and
// ciphers pass from the input to the draft, so that no secret does.
package draft

import "slices"

// File is an input and the name by which messages call it.
type File struct {
	Name string
	Data []byte
}

// Input is what is known of production. Any of it may be missing.
type Input struct {
	BuildInfo, Config, Certificate *File
	// PeakRate is new connections a second, served by Cores.
	PeakRate, Cores int
}

// Draft is a matrix, and the remarks that also stand in it as comments.
type Draft struct {
	Matrix string
	// Warnings are hazards. Notes say what need not change, and what was
	// assumed or substituted.
	Warnings, Notes []string
}

// drafter gathers a draft. A nil build or site was not given.
type drafter struct {
	Input
	build *buildInfo
	site  *site
	chain chain

	warnings []warning
	notes    []string
	// notRehearsed says what production has and the arms lack.
	notRehearsed []string
}

// New drafts a matrix. Every error is the input's.
func New(in Input) (Draft, error) {
	d := &drafter{Input: in}
	if err := d.read(); err != nil {
		return Draft{}, err
	}
	if in.Certificate != nil {
		var err error
		if d.chain, err = readChain(*in.Certificate); err != nil {
			return Draft{}, err
		}
	}
	m := d.design()
	if d.site != nil {
		d.warnOfHazards()
		d.listNotRehearsed()
	}
	draft := Draft{Notes: d.notes}
	for _, w := range d.warnings {
		draft.Warnings = append(draft.Warnings, w.String())
	}
	m.Warnings, m.Notes, m.NotRehearsed = draft.Warnings, d.notes, d.notRehearsed
	var err error
	draft.Matrix, err = m.render()
	return draft, err
}

func (d *drafter) note(text string) { d.notes = append(d.notes, text) }

func (d *drafter) leaveOut(text string) {
	if !slices.Contains(d.notRehearsed, text) {
		d.notRehearsed = append(d.notRehearsed, text)
	}
}
