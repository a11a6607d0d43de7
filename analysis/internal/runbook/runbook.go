// Package runbook holds all that the report says in one server's own terms: its
// procedures with their commands, its hazards, and the directives of its config.
package runbook

import (
	"cmp"
	"slices"

	"github.com/pqlab/pqlab/analysis/internal/history"
	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/scenarios"
	"github.com/pqlab/pqlab/scenarios/catalog"
)

// Server is what the report knows of one server.
type Server interface {
	// Name is the server's name in the catalog.
	Name() string
	// Sections is the server's part of the runbook. A server with hazards places hazardSections among them.
	Sections(Evidence) []summary.Section
	// Hazards lists those that the changes risked or avoided. They are the start,
	// the swaps and the reloads of each of the server's runs under load.
	Hazards(history.Changes) []Hazard
	// Settings writes an arm as lines of config, some of which may be empty.
	Settings(*summary.Summary, scenarios.Arm) []string
	// Describe says how a rollback is made.
	Describe(history.Procedure) string
}

// servers lists every server that has a runbook, in the order of their sections.
func servers() []Server {
	return []Server{
		nginx{},
		haproxy{},
	}
}

// For looks a server up. One that is not listed has no sections and no hazards,
// and is described in the matrix's own terms.
func For(server catalog.Server) Server {
	for _, listed := range servers() {
		if listed.Name() == server.Name() {
			return listed
		}
	}
	return generic{server}
}

// Add gives s its runbook, with a part for each server that the study plans to swap.
func Add(s *summary.Summary) {
	s.Runbook = warningSections(s)
	if cannotSwap(s) && slices.ContainsFunc(s.Runs, summary.Run.Swaps) {
		s.Runbook = append(s.Runbook, replacement())
		return
	}
	for _, server := range servers() {
		if runs := runsOf(s, server); slices.ContainsFunc(runs, summary.Run.Swaps) {
			s.Runbook = append(s.Runbook, server.Sections(newEvidence(s, runs))...)
		}
	}
}

// Missing has the titles of the servers that the study swaps and that have no runbook.
func Missing(s *summary.Summary) (titles []string) {
	for _, r := range s.Where(summary.Run.Swaps) {
		title := cmp.Or(r.Server.Title(), "a server that no record names")
		if _, missing := For(r.Server).(generic); missing && !slices.Contains(titles, title) {
			titles = append(titles, title)
		}
	}
	return titles
}

func runsOf(s *summary.Summary, server Server) []summary.Run {
	return s.Where(func(r summary.Run) bool { return r.Server.Name() == server.Name() })
}

// Evidence is the steps that one server's runs made under load.
type Evidence struct {
	*summary.Summary
	// Judged is from the conclusive runs that expect no errors, and Unjudged from
	// the inconclusive ones. Conclusive includes the runs that expect errors.
	Judged, Unjudged, Conclusive history.Changes
}

func newEvidence(s *summary.Summary, runs []summary.Run) Evidence {
	loaded := history.Of(s, runs...).Where(func(c history.Change) bool { return c.Run.Loaded() })
	return Evidence{
		Summary:    s,
		Conclusive: loaded.Where(func(c history.Change) bool { return c.Run.Conclusive() }),
		Judged:     loaded.Where(func(c history.Change) bool { return c.Run.Conclusive() && !c.Run.ExpectsErrors() }),
		Unjudged:   loaded.Where(func(c history.Change) bool { return !c.Run.Conclusive() && !c.Run.ExpectsErrors() }),
	}
}

// instructions gives the items for procedures that share their commands, or only a
// warning if one of them went wrong.
func (e Evidence) instructions(items func(history.Changes) []summary.Item, procedures ...history.Procedure) []summary.Item {
	var judged, unjudged history.Changes
	for _, p := range procedures {
		judged, unjudged = append(judged, e.Judged.Attempts(p)...), append(unjudged, e.Unjudged.Attempts(p)...)
	}
	return unlessFailed(judged, unjudged, items)
}
