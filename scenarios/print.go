package scenarios

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Print writes the plan as numbered runs and steps, and then its totals.
func (p *Plan) Print(w io.Writer) error {
	out := bufio.NewWriter(w)
	width := len(strconv.Itoa(len(p.Runs)))
	for i, run := range p.Runs {
		fmt.Fprintf(out, "%*d. %s: %s\n", width, i+1, run.ID, run.describe())
		for j, step := range run.Steps {
			fmt.Fprintf(out, "%*s  %d.%d at %s: %s%s\n", width, "", i+1, j+1, formatDuration(step.At), step, step.details())
		}
	}
	fmt.Fprintf(out, "%s, %s, %s", count(len(p.Runs), "run"), formatDuration(p.Length()), count(p.Requests(), "request"))
	if slices.ContainsFunc(p.Runs, func(r Run) bool { return r.Saturate != nil }) {
		fmt.Fprint(out, " and those of the probes")
	}
	if p.Scaled() {
		fmt.Fprintf(out, " (scaled: time by %v, rates by %v)", orOne(p.TimeScale), orOne(p.RateScale))
	}
	fmt.Fprintln(out)
	return out.Flush()
}

func (r Run) describe() string {
	load := "idle"
	if r.Rate > 0 {
		load = fmt.Sprintf("at %d/s", r.Rate)
	}
	text := fmt.Sprintf("%s %s for %s", strings.Join(r.Arms, ", "), load, formatDuration(r.Length))
	if i := r.Interleave; i != nil {
		text += fmt.Sprintf(", interleaved in %s (and %d to warm up) of %s blocks, %s apart",
			count(i.Rounds, "round"), i.Warmup, formatDuration(i.Block), formatDuration(i.Gap))
	}
	if s := r.Saturate; s != nil {
		text = fmt.Sprintf("%s from %d/s to its ceiling under a p99 of %s, in at most %s of %s and %s in all",
			r.Arms[0], r.Rate, formatDuration(s.P99), count(s.Probes, "probe"), formatDuration(s.Probe), formatDuration(r.Length))
	}
	if r.Trim != (Trim{}) {
		text += fmt.Sprintf(", measured from %s to %s", formatDuration(r.Trim.Start), formatDuration(r.Length-r.Trim.End))
	}
	if r.Expect.Errors == ErrorsSome {
		text += ", expecting errors"
	}
	return text
}

// details adds to String what only a plan shows.
func (s Step) details() string {
	var parts []string
	if (s.Kind == Swap || s.Kind == Rollback) && s.span() > 0 {
		parts = append(parts, "overlap "+formatDuration(s.Overlap))
		if s.span() > s.Overlap {
			parts = append(parts, "hold "+formatDuration(s.Hold))
		}
	}
	if s.Expect != OK {
		parts = append(parts, "expect "+string(s.Expect))
	}
	if len(parts) == 0 {
		return ""
	}
	return " (" + strings.Join(parts, ", ") + ")"
}

// formatDuration drops the zero units that Duration.String ends with.
func formatDuration(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}

// count writes a number with thousands separators, and its noun.
func count(n int, noun string) string {
	digits := strconv.Itoa(n)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	if n != 1 {
		noun += "s"
	}
	return digits + " " + noun
}
