package summary

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/analysis/internal/measure"
	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
	"github.com/pqlab/pqlab/scenarios"
)

// Megabyte is the unit in which sizes are shown.
const Megabyte = 1e6

// findings states what the conclusive runs show, and what was left out.
func (s *Summary) findings() []string {
	var live, declined []string
	for _, runs := range Fold(s.Runs, func(r Run) string { return r.Experiment }) {
		live = append(live, liveSteps(runs)...)
		declined = append(declined, declinedSteps(runs)...)
	}
	lines := slices.Concat(live, s.shares(), declined, s.controls(), s.overlap(), s.costs(), s.ceilings(), s.growth(), s.spikes())
	if out := s.Where(func(r Run) bool { return !r.Conclusive() }); len(out) > 0 {
		runs, unread := len(Whole(out)), ""
		if n := len(Whole(s.Where(func(r Run) bool { return !r.Conclusive() && !r.Recorded() }))); n > 0 {
			unread = "The records of " + table.Count(n, "run") + " could not be read, so any errors there are not counted."
		}
		_, errors := totals(slices.DeleteFunc(out, Run.Searches))
		lines = append(lines, table.Sentences(fmt.Sprintf("Left out of these figures: %s, with %s.",
			table.Count(runs, "inconclusive run"), table.Count(errors, "error")), unread))
	}
	return append([]string{}, lines...)
}

// expectsErrors reports whether r is a control, or provokes a hazard.
func expectsErrors(r Run) bool { return r.Control() || r.Provokes() }

// isLive reports whether r makes steps under load that should go unnoticed.
func isLive(r Run) bool { return r.Loaded() && len(r.Steps) > 0 && !expectsErrors(r) }

func totals(runs []Run) (requests, errors int) {
	for _, r := range runs {
		requests += r.Requests
		errors += r.Errors
	}
	return requests, errors
}

// liveSteps describes what the steps of one experiment did to its requests.
func liveSteps(runs []Run) []string {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r Run) bool { return !r.Conclusive() || !isLive(r) })
	if len(runs) == 0 {
		return nil
	}
	var kinds []string
	var slowest, stall float64
	retried := 0
	for _, r := range runs {
		retried += r.Retried
		if r.Max != nil {
			slowest = max(slowest, *r.Max)
		}
		if r.Stall != nil {
			stall = max(stall, *r.Stall)
		}
		for _, step := range r.Steps {
			if step.Kind == scenarios.Occupy {
				continue
			}
			kind := string(step.Kind)
			if step.Outcome != scenarios.OK {
				kind = string(step.Outcome) + " " + kind
			}
			kinds = append(kinds, kind)
		}
	}
	if len(kinds) == 0 {
		return nil
	}
	var parts []string
	for _, same := range Fold(kinds, func(k string) string { return k }) {
		parts = append(parts, table.Count(len(same), same[0]))
	}
	requests, errors := totals(runs)
	line := fmt.Sprintf("Under load (%s), %s: %s in %s",
		runs[0].Experiment, strings.Join(parts, ", "), table.Count(errors, "error"), table.Count(requests, "request"))
	if retried > 0 {
		line += fmt.Sprintf("; %s retried after a kept connection ended", table.Thousands(retried))
	}
	if slowest > 0 {
		line += fmt.Sprintf("; the slowest answer took %.1f ms and the longest stall %.1f ms", slowest/1000, stall/1000)
	}
	return []string{line + "."}
}

// declinedSteps describes one experiment's steps that did not end well, expected or not.
func declinedSteps(runs []Run) []string {
	var steps []measure.Step
	tries := map[string]int{}
	for _, r := range runs {
		for _, step := range r.Steps {
			// Unsound load may cause a surprise, but not the expected refusal.
			if !r.Conclusive() && step.Outcome != step.Expect {
				continue
			}
			tries[step.Step]++
			if step.Outcome != scenarios.OK || !step.Startable {
				steps = append(steps, step)
			}
		}
	}
	var lines []string
	for _, same := range Fold(steps, func(s measure.Step) measure.Step {
		return measure.Step{Step: s.Step, Outcome: s.Outcome, Build: s.Build, Startable: s.Startable}
	}) {
		step := same[0]
		after := "nothing answered afterwards"
		if step.Build != "" {
			after = "build " + step.Build + " was serving afterwards"
		}
		line := fmt.Sprintf("Step \"%s\" (%s): %s %d of %s; %s.",
			step.Step, runs[0].Experiment, step.Outcome, len(same), table.Count(tries[step.Step], "time"), after)
		if !step.Startable {
			line += " What it left on disk cannot start, so a restart would be an outage."
		}
		if step.Outcome != scenarios.OK {
			line += " Evidence: " + step.Detail
		}
		lines = append(lines, line)
	}
	return lines
}

func (s *Summary) controls() []string {
	runs := s.Where(func(r Run) bool { return r.Verdict == verdict.Pass && r.Control() })
	if len(runs) == 0 {
		return nil
	}
	requests, errors := totals(runs)
	return []string{fmt.Sprintf("The instrument can see an outage: %s in %s where errors were expected.",
		table.Count(errors, "error"), table.Count(requests, "request"))}
}

func (s *Summary) overlap() []string {
	runs := s.Where(func(r Run) bool { return r.Conclusive() && r.Memory != nil && r.Memory.Overlap != nil })
	if len(runs) == 0 {
		return nil
	}
	m := slices.MaxFunc(runs, func(a, b Run) int { return cmp.Compare(a.Memory.Overlap.PSS, b.Memory.Overlap.PSS) }).Memory
	return []string{fmt.Sprintf("With two masters alive, memory went from %.1f to a peak of %.1f MB by PSS (%.1f to %.1f MB by summed RSS).",
		float64(m.Start.PSS)/Megabyte, float64(m.Overlap.PSS)/Megabyte, float64(m.Start.RSS)/Megabyte, float64(m.Overlap.RSS)/Megabyte)}
}

// spikes names what the target counted during each run's latency spike.
func (s *Summary) spikes() []string {
	var lines []string
	for _, r := range s.Where(func(r Run) bool { return r.Spike != nil && !expectsErrors(r) }) {
		spike := r.Spike
		var cause string
		switch {
		case spike.ListenOverflows > 0:
			cause = table.Count(int(spike.ListenOverflows), "listen overflow") + " on the target: an accept queue was full, so clients had to connect again"
		case spike.Retransmits > 0:
			cause = table.Count(int(spike.Retransmits), "retransmit") + " by the target: packets were lost or acknowledged late"
		default:
			continue
		}
		lines = append(lines, fmt.Sprintf("A latency spike of %.0f ms, %.1f s into run %s, coincides with %s.",
			spike.Latency/1000, spike.At.Seconds(), r.Name(), cause))
	}
	return lines
}

func (s *Summary) growth() []string {
	var parts []string
	for _, r := range s.Soaks() {
		if r.Verdict == verdict.Pass && r.Memory.RSSSlope != nil {
			parts = append(parts, growthText(r))
		}
	}
	if len(parts) == 0 {
		return nil
	}
	return []string{"RSS under steady load, fitted: " + strings.Join(parts, ", ") + "."}
}

func growthText(r Run) string {
	return fmt.Sprintf("%s %+.1f MB/h over %.0f s (%s)", r.Arm, *r.Memory.RSSSlope/Megabyte, r.Seconds, r.Memory.Trend)
}
