package render

import (
	"fmt"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/analysis/internal/measure"
	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
	"github.com/pqlab/pqlab/scenarios"
)

// answer settles one of the questions that a report opens with.
type answer struct {
	Question, Headline string
	// Tone is a pass only for good news that the study established. It is empty
	// where the answer is a figure.
	Tone    verdict.Verdict
	Details []string
}

// allAnswers says in plain words what the study allows to be said.
func allAnswers(s *summary.Summary) []answer { return []answer{dropped(s), rollbacks(s), price(s)} }

func totals(runs []run) (requests, errors int) {
	for _, r := range runs {
		requests, errors = requests+r.Requests, errors+r.Errors
	}
	return requests, errors
}

func errorsIn(runs []run) string {
	requests, errors := totals(runs)
	return table.Count(errors, "error") + " in " + table.Count(requests, "request")
}

func dropped(s *summary.Summary) answer {
	a := answer{Question: "Did the swap drop anything?", Tone: verdict.Inconclusive}
	var sound, unsound, hazards []run
	for _, r := range s.Runs {
		switch {
		case !r.Loaded() || !r.Swaps():
		case r.Control() || r.Provokes():
			hazards = append(hazards, r)
		case !r.Conclusive():
			unsound = append(unsound, r)
		default:
			sound = append(sound, r)
		}
	}
	swaps, failed := 0, 0
	for _, r := range sound {
		if r.Verdict == verdict.Fail {
			failed++
		}
		for _, step := range r.Steps {
			if step.Kind == scenarios.Swap && step.Outcome == scenarios.OK {
				swaps++
			}
		}
	}
	requests, errors := totals(sound)
	_, doubtful := totals(unsound)
	_, intended := totals(hazards)
	unread := len(slices.DeleteFunc(slices.Clone(unsound), run.Recorded))
	switch {
	case errors > 0:
		a.Tone, a.Headline = verdict.Fail, fmt.Sprintf("%s of %s failed in the runs with a swap.", table.Thousands(errors), table.Count(requests, "request"))
	case failed > 0:
		a.Tone, a.Headline = verdict.Fail, fmt.Sprintf("%s with a swap failed; see the reasons.", table.Count(failed, "run"))
	case doubtful > 0 || len(unsound) > 0 && swaps == 0:
		a.Headline = "This study cannot tell."
	case swaps == 0:
		a.Headline = "Not measured: no ordinary swap was completed under load."
	case len(unsound) > 0:
		a.Headline = "Not in the runs that could be judged."
	case intended > 0:
		a.Headline = "Only in the runs that were meant to show errors."
	default:
		a.Tone, a.Headline = verdict.Pass, "No. Every request was answered."
	}
	if requests > 0 {
		a.Details = append(a.Details, fmt.Sprintf("There %s through %s.%s", were(errors, errorsIn(sound)), table.Count(swaps, "completed swap"), waits(sound)))
	}
	if read := len(unsound) - unread; read > 0 {
		a.Details = append(a.Details, fmt.Sprintf("Left out: %s, with %s.", table.Count(read, "inconclusive run"), table.Count(doubtful, "error")))
	}
	if unread > 0 {
		a.Details = append(a.Details, fmt.Sprintf("Left out: %s whose records could not be read, so any errors there are unknown.", table.Count(unread, "run")))
	}
	if len(hazards) > 0 {
		a.Details = append(a.Details, fmt.Sprintf("Runs with a swap that expected errors had %s.", errorsIn(hazards)))
	}
	if controls := s.Where(func(r run) bool { return r.Control() && r.Verdict == verdict.Pass }); len(controls) > 0 {
		a.Details = append(a.Details, fmt.Sprintf("The instrument can see an outage: a deliberate one gave %s.", errorsIn(controls)))
	} else if errors == 0 && swaps > 0 {
		a.Details = append(a.Details, "No control passed, so this study does not show that the instrument can see an outage.")
	}
	return a
}

func were(n int, what string) string {
	if n == 1 {
		return "was " + what
	}
	return "were " + what
}

// waits tells what clients suffered short of an error.
func waits(runs []run) string {
	text := ""
	if slowest := pool(runs, slices.Max, func(r run) *float64 { return r.Max }); slowest != nil {
		text = fmt.Sprintf(" The slowest answer took %.1f ms.", *slowest/1000)
	}
	retried := 0
	for _, r := range runs {
		retried += r.Retried
	}
	if retried > 0 {
		text += fmt.Sprintf(" Clients sent %s again after a kept connection ended.", table.Count(retried, "request"))
	}
	return text
}

const naive = "naive"

// way is a way to go back. Its server is named only beside the ways of another.
type way struct{ name, how, server string }

func (w way) String() string { return strings.TrimSpace(w.server + " " + w.name) }

// attempt is one step that tried to go back.
type attempt struct {
	way
	measure.Step
	run run
}

// attempts finds the rollbacks of r, and the swaps from another build back to its first.
func attempts(s *summary.Summary, r run) []attempt {
	build := func(name string) string {
		arm, _ := s.Study.Matrix.Arm(name)
		return arm.Build
	}
	server, fast, auto := "nginx", "revive the old master", "swap to the old binary under ssl_ecdh_curve auto"
	if s.OnHAProxy(r.Arm) {
		server, fast, auto = "HAProxy", "no faster than the late one: no old master is kept, so the old files are put back",
			"swap to the old binary under a config without curves"
	}
	var all []attempt
	serving, lingers := build(r.Arm), false
	for i, seen := range r.Steps {
		planned := r.Plan.Steps[i]
		config, _ := s.Study.Matrix.Arm(planned.Config)
		back := planned.Kind == scenarios.Swap && serving != build(r.Arm) && build(planned.Binary) == build(r.Arm)
		blocked := lingers && planned.Expect != scenarios.OK
		add := func(name, how string) { all = append(all, attempt{way{name, how, server}, seen, r}) }
		switch {
		// An old master that lingers stands in the way on purpose.
		case blocked && (planned.Kind == scenarios.Rollback || config.Build == build(r.Arm)):
		case planned.Kind == scenarios.Rollback:
			add("fast", fast)
		case back && config.Build == build(r.Arm):
			add("late", "swap to the old binary and the old config")
		case back && config.RawGroups == "auto":
			add("binary-only", auto)
		case back:
			add(naive, "swap to the old binary but keep the new build's config")
		}
		if planned.Kind == scenarios.Swap && seen.Outcome == scenarios.OK {
			lingers = planned.Linger
		}
		if seen.Build != "" {
			serving = seen.Build
		}
	}
	return all
}

func rollbacks(s *summary.Summary) answer {
	a := answer{Question: "Which rollbacks work?", Headline: "Not measured: no run tried to go back.", Tone: verdict.Inconclusive}
	var all, provoked []attempt
	for _, r := range s.Runs {
		// Harm that went as planned says nothing of a way back, but a surprise does.
		if r.Provokes() && r.Verdict != verdict.Fail {
			provoked = append(provoked, attempts(s, r)...)
		} else {
			all = append(all, attempts(s, r)...)
		}
	}
	if len(all) == 0 {
		all = provoked
	}
	if len(all) == 0 {
		if slices.ContainsFunc(s.Runs, func(r run) bool { return len(r.Steps) < len(r.Plan.Steps) }) {
			a.Headline = "Not measured: no rollback is on record."
		}
		return a
	}
	if len(summary.Fold(all, func(t attempt) string { return t.server })) == 1 {
		for i := range all {
			all[i].server = ""
		}
	}
	type judged struct {
		way
		state string
	}
	var states []judged
	for _, tries := range summary.Fold(all, func(t attempt) way { return t.way }) {
		state, detail := judgeWay(tries)
		states = append(states, judged{tries[0].way, state})
		a.Details = append(a.Details, fmt.Sprintf("The %s rollback (%s) %s", tries[0].way, tries[0].how, detail))
	}
	var sentences []string
	for _, state := range []string{worked, didNotWork, unproven} {
		var names []string
		for _, s := range states {
			if s.state == state {
				names = append(names, s.String())
			}
		}
		if len(names) > 0 {
			noun := "rollback"
			if len(names) > 1 {
				noun += "s"
			}
			sentences = append(sentences, fmt.Sprintf("The %s %s %s.", strings.Join(names, " and "), noun, state))
		}
	}
	a.Headline = strings.Join(sentences, " ")
	switch {
	case slices.ContainsFunc(all, func(t attempt) bool { return t.run.Verdict == verdict.Fail }):
		a.Tone = verdict.Fail
	case slices.ContainsFunc(states, func(s judged) bool { return s.state == unproven || s.state == didNotWork && s.name != naive }):
	case slices.ContainsFunc(states, func(s judged) bool { return s.state == worked }):
		a.Tone = verdict.Pass
	}
	return a
}

const (
	worked     = "worked"
	didNotWork = "did not work"
	unproven   = "could not be shown to work cleanly"
)

// judgeWay says that a way worked only if every try did, in a run that passed
// without an error, and one at least was under load.
func judgeWay(tries []attempt) (state, detail string) {
	var ok, refused, unstartable, doubted, idle int
	for _, t := range tries {
		switch t.Outcome {
		case scenarios.OK:
			ok++
		case scenarios.Refused:
			refused++
		}
		if !t.Startable {
			unstartable++
		}
		if t.run.Verdict != verdict.Pass || t.run.Errors > 0 || t.run.Provokes() {
			doubted++
		}
		if !t.run.Loaded() {
			idle++
		}
	}
	times := table.Count(len(tries), "time")
	detail = fmt.Sprintf("completed %d of %s", ok, times)
	if refused == len(tries) {
		detail = fmt.Sprintf("was refused %d of %s", refused, times)
	}
	if idle > 0 {
		detail += fmt.Sprintf(", %d without load", idle)
	}
	if doubted > 0 {
		detail += fmt.Sprintf(", %d in a run that had errors, allowed them or did not pass", doubted)
	}
	detail += "."
	if unstartable > 0 {
		detail += " What it left on disk cannot start, so the next restart would be an outage."
	}
	switch {
	case ok == 0 && slices.ContainsFunc(tries, func(t attempt) bool { return t.run.Conclusive() || t.Outcome == t.Expect }):
		return didNotWork, detail
	case ok == len(tries) && unstartable+doubted == 0 && idle < len(tries):
		return worked, detail
	}
	return unproven, detail
}
