package chart

import (
	"fmt"
	"slices"
	"strings"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/analysis/internal/table"
)

const plotHeight = 190

// ladders charts each experiment that has a figure at more than one rate.
func ladders(s *summary.Summary) []Chart {
	var charts []Chart
	for _, arms := range byChart(s.Ladders, func(l summary.Ladder) string { return l.Experiment }) {
		var parts []string
		var highest float64
		rates := map[int]bool{}
		for _, l := range arms {
			for _, rate := range l.Rates() {
				rates[rate], highest = true, max(highest, float64(rate))
			}
			if l.CPU != nil {
				parts = append(parts, fmt.Sprintf("%s %.0f µs", l.Arm, *l.CPU))
			}
		}
		if len(rates) < 2 {
			continue
		}
		text := "The median over each arm's rates: " + strings.Join(parts, ", ") + "."
		if slices.ContainsFunc(arms, func(l summary.Ladder) bool { return len(l.Rates()) < len(rates) }) {
			text += " The arms passed at different rates, so these figures do not compare."
		}
		charts = append(charts, Chart{
			Kind: Ladder, Name: arms[0].Experiment,
			Title:  fmt.Sprintf("Server CPU for a %s, by rate (%s)", arms[0].Unit, arms[0].Experiment),
			Text:   text,
			Key:    "Each mark is a trial that passed, and lines join the means. Arms are set slightly apart so that marks do not hide each other.",
			height: headroom + plotHeight + foot,
			draw: func(c draw.Canvas) {
				ladderPanel(arms, linear(0, highest, across(c)-1).until(highest*1.04)).draw(c, c.Min.Y+foot, c.Max.Y-headroom)
			},
		})
	}
	return charts
}

func ladderPanel(arms []summary.Ladder, x scale) panel {
	p := panel{title: "CPU, µs", x: x, xLabel: "requests a second"}
	var highest float64
	for n, l := range arms {
		means := line{style: solid(seriesColour(n), 1.5)}
		for _, rung := range l.Rungs {
			if rung.Mean != nil {
				means.points = append(means.points, plotter.XY{X: float64(rung.Rate), Y: *rung.Mean})
			}
			for _, trial := range rung.Trials {
				highest = max(highest, trial)
			}
		}
		p.lines = append(p.lines, means)
		p.legend = append(p.legend, entry{name: l.Arm, mark: func(c draw.Canvas, at vg.Point) { marker(c, seriesColour(n), n, at, 3.5) }})
	}
	p.y = linear(0, highest, 6)
	p.over = func(c draw.Canvas, x, y func(float64) vg.Length) {
		for n, l := range arms {
			apart := vg.Length(2*n-len(arms)+1) * 3
			for _, rung := range l.Rungs {
				for _, trial := range rung.Trials {
					marker(c, seriesColour(n), n, vg.Point{X: x(float64(rung.Rate)) + apart, Y: y(trial)}, 2.6)
				}
			}
		}
	}
	return p
}

// rowHeight holds a line of words and, under it, a bar.
const rowHeight = 40

// rows draws n rows over a horizontal axis. words writes above row i, on the
// given baseline, and bar draws it at the given height.
type rows struct {
	n     int
	x     scale
	label string
	words func(i int, y vg.Length)
	bar   func(c draw.Canvas, i int, x func(float64) vg.Length, y vg.Length)
}

func rowsHeight(n int) vg.Length { return vg.Length(n)*rowHeight + foot }

func (r rows) draw(c draw.Canvas) {
	p := panel{x: r.x, xLabel: r.label, y: scale{to: 1}}
	p.over = func(data draw.Canvas, x, _ func(float64) vg.Length) {
		for i := range r.n {
			top := c.Max.Y - vg.Length(i)*rowHeight
			r.words(i, top-14)
			for _, tick := range r.x.ticks {
				style := solid(rule, 1)
				if tick.Value == 0 {
					style = solid(strong, 1.2)
				}
				data.StrokeLine2(style, x(tick.Value), top-19, x(tick.Value), top-37)
			}
			r.bar(data, i, x, top-28)
		}
	}
	p.draw(draw.Crop(c, rightEdge-gutter, 0, 0, 0), c.Min.Y+foot, c.Max.Y)
}

// labelled writes a name on the left and a figure on the right. The figure is never cut.
func labelled(c draw.Canvas, y vg.Length, name, figure string) {
	width := bold(strong).Width(figure)
	write(c, bold(strong), c.Max.X-width, y, figure)
	write(draw.Crop(c, 0, -width-8, 0, 0), plain(strong), c.Min.X, y, name)
}

// forests charts each metric's comparisons.
func forests(s *summary.Summary) []Chart {
	var measured []summary.Comparison
	for _, c := range s.Comparisons {
		if c.DeltaPct != nil {
			measured = append(measured, c)
		}
	}
	var charts []Chart
	for _, same := range summary.GroupBy(measured, func(c summary.Comparison) string { return c.Metric }) {
		metric := same[0].MetricName()
		var parts []string
		for _, c := range same {
			parts = append(parts, pairName(c)+": "+change(c))
		}
		charts = append(charts, Chart{
			Kind: Forest, Name: metric, Title: "Change in " + metric + " from arm to arm",
			Text: strings.Join(parts, "; ") + ".",
			Key: "Bars are 95% intervals. A blue dot is a change that the study established. A grey diamond is undecided: " +
				"its interval includes zero or is missing, or the experiment's identical arms differed.",
			height: rowsHeight(len(same)), draw: func(c draw.Canvas) { drawForest(c, s, same) },
		})
	}
	return charts
}

func pairName(c summary.Comparison) string {
	where := c.Experiment
	if c.Paired {
		where += " at " + table.Thousands(c.Rates[0]) + "/s"
	}
	if c.Control {
		where = "control, " + where
	}
	return fmt.Sprintf("%s → %s (%s)", c.From, c.To, where)
}

func change(c summary.Comparison) string {
	if c.Interval == nil {
		return fmt.Sprintf("%+.1f%%, no interval", *c.DeltaPct)
	}
	return fmt.Sprintf("%+.1f%% (%+.1f to %+.1f)", *c.DeltaPct, c.Interval[0], c.Interval[1])
}

func drawForest(c draw.Canvas, s *summary.Summary, comparisons []summary.Comparison) {
	low, high := -1.0, 1.0
	for _, cmp := range comparisons {
		low, high = min(low, *cmp.DeltaPct), max(high, *cmp.DeltaPct)
		if cmp.Interval != nil {
			low, high = min(low, cmp.Interval[0]), max(high, cmp.Interval[1])
		}
	}
	rows{
		n: len(comparisons), x: linear(low, high, across(c)), label: "change, %",
		words: func(i int, y vg.Length) { labelled(c, y, pairName(comparisons[i]), change(comparisons[i])) },
		bar: func(c draw.Canvas, i int, x func(float64) vg.Length, y vg.Length) {
			cmp, colour, shape := comparisons[i], muted, 1
			if s.Significant(cmp) {
				colour, shape = blue, 0
			}
			if cmp.Interval != nil {
				c.StrokeLine2(solid(colour, 3), x(cmp.Interval[0]), y, x(cmp.Interval[1]), y)
			}
			marker(c, colour, shape, vg.Point{X: x(*cmp.DeltaPct), Y: y}, 5)
		},
	}.draw(c)
}
