package chart

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/pqlab/pqlab/analysis/internal/summary"
)

// topicPlots draws the topics' plots. One with more series than there are colours
// becomes several charts on the same scale.
func topicPlots(s *summary.Summary) []Chart {
	var charts []Chart
	for _, topic := range s.Topics {
		for _, p := range topic.Plots {
			p = drawable(p)
			y := valuesOf(p)
			parts := slices.Collect(slices.Chunk(p.Series, int(colours-blue)))
			for i, series := range parts {
				part := p
				part.Series = series
				shape := lineChart
				if p.XLabel == "" {
					shape = barChart
				}
				c := shape(part, y)
				c.Kind, c.Name, c.Title, c.Text, c.Key = Kind(topic.ID), p.Title, p.Title, p.Text, p.Key
				if len(parts) > 1 {
					c.Title += fmt.Sprintf(" (%d of %d)", i+1, len(parts))
				}
				if p.Log && !y.log {
					c.Key = strings.TrimSpace(c.Key + " The scale is linear here, since not every value is above zero.")
				}
				charts = append(charts, c)
			}
		}
	}
	return charts
}

// drawable leaves out what is not a number, and series with no points.
func drawable(p summary.Plot) summary.Plot {
	finite := func(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }
	all := p.Series
	p.Series = nil
	for _, series := range all {
		kept := summary.Series{Name: series.Name}
		for _, point := range series.Points {
			if r := point.Range; r != nil && (!finite(r[0]) || !finite(r[1])) {
				point.Range = nil
			}
			if finite(point.X) && finite(point.Y) {
				kept.Points = append(kept.Points, point)
			}
		}
		if len(kept.Points) > 0 {
			p.Series = append(p.Series, kept)
		}
	}
	if !finite(p.Mark.Y) {
		p.Mark = summary.Point{}
	}
	return p
}

// values is what a plot's scale of Y must cover.
type values struct {
	low, high float64
	log       bool
}

func valuesOf(p summary.Plot) values {
	points := []summary.Point{p.Mark}
	if p.Mark.Name == "" {
		points = nil
	}
	for _, series := range p.Series {
		points = append(points, series.Points...)
	}
	v := values{low: math.Inf(1), high: math.Inf(-1)}
	v.log = p.Log && !slices.ContainsFunc(points, func(p summary.Point) bool { return p.Y <= 0 })
	for _, point := range points {
		v.low, v.high = min(v.low, point.Y), max(v.high, point.Y)
		if r := point.Range; r != nil {
			if v.high = max(v.high, r[1]); r[0] > 0 || !v.log {
				v.low = min(v.low, r[0])
			}
		}
	}
	return v
}

func (v values) scale(steps int) scale {
	if v.log {
		return decades(v.low, v.high)
	}
	return linear(min(v.low, 0), max(v.high, 0), steps)
}

// legendOf names the series and the mark.
func legendOf(p summary.Plot, mark func(c draw.Canvas, n int, at vg.Point)) legend {
	var entries legend
	for n, series := range p.Series {
		if series.Name != "" {
			entries = append(entries, entry{name: series.Name, mark: func(c draw.Canvas, at vg.Point) { mark(c, n, at) }})
		}
	}
	if p.Mark.Name != "" {
		entries = append(entries, entry{name: p.Mark.Name, style: dashed(strong, 1.2)})
	}
	return entries
}

func seriesMarker(c draw.Canvas, n int, at vg.Point) { marker(c, seriesColour(n), n, at, 3.5) }

func lineChart(p summary.Plot, v values) Chart {
	key := legendOf(p, seriesMarker)
	var first, last float64
	var lines []line
	var stops []float64
	for n, series := range p.Series {
		l := line{style: solid(seriesColour(n), 1.5)}
		for _, point := range series.Points {
			l.points, stops = append(l.points, plotter.XY{X: point.X, Y: point.Y}), append(stops, point.X)
			first, last = min(first, point.X), max(last, point.X)
		}
		slices.SortStableFunc(l.points, func(a, b plotter.XY) int { return cmp.Compare(a.X, b.X) })
		lines = append(lines, l)
	}
	drawn := panel{title: p.YLabel, xLabel: p.XLabel, y: v.scale(6), lines: lines}
	drawn.over = func(c draw.Canvas, x, y func(float64) vg.Length) {
		if p.Mark.Name != "" {
			c.StrokeLine2(dashed(strong, 1.2), c.Min.X, y(p.Mark.Y), c.Max.X, y(p.Mark.Y))
		}
		for n, series := range p.Series {
			for _, point := range series.Points {
				at := vg.Point{X: x(point.X), Y: y(point.Y)}
				if r := point.Range; r != nil {
					whisker(c, seriesColour(n), vg.Point{X: at.X, Y: y(max(r[0], drawn.y.from))}, vg.Point{X: at.X, Y: y(r[1])})
				}
				seriesMarker(c, n, at)
			}
		}
	}
	whole := !slices.ContainsFunc(stops, func(x float64) bool { return x != math.Trunc(x) })
	return Chart{
		height: headroom + plotHeight + foot, extra: key.height,
		draw: func(c draw.Canvas) {
			key.draw(c)
			c = draw.Crop(c, max(drawn.y.widest()+8-gutter, 0), 0, 0, -key.height(c.Size().X))
			steps := across(c) - 1
			if whole {
				steps = min(steps, max(int(last-first), 1))
			}
			here := drawn
			here.x = linear(first, last, steps).thinned(c.Size().X - gutter - rightEdge)
			c = draw.Crop(c, 0, min(rightEdge-here.x.widest()/2-1, 0), 0, 0)
			here.draw(c, c.Min.Y+foot, c.Max.Y-headroom)
		},
	}
}

// widest is the width of the longest label.
func (s scale) widest() (width vg.Length) {
	for _, tick := range s.ticks {
		width = max(width, plain(muted).Width(tick.Label))
	}
	return width
}

// whisker is a level or upright line with a cap at each end.
func whisker(c draw.Canvas, i colour, from, to vg.Point) {
	half := vg.Point{Y: 3}
	if from.X == to.X {
		half = vg.Point{X: 3}
	}
	if from != to {
		c.StrokeLines(solid(i, 1.2), []vg.Point{from, to}, []vg.Point{from.Sub(half), from.Add(half)}, []vg.Point{to.Sub(half), to.Add(half)})
	}
}
