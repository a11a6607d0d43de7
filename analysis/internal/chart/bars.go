package chart

import (
	"math"
	"slices"
	"strconv"

	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/pqlab/pqlab/analysis/internal/summary"
)

// barPitch is the height of a bar with its gap, and clusterGap parts clusters.
const barPitch, clusterGap = 15, 9

// bar is a point with the number of its series.
type bar struct {
	summary.Point
	series int
}

// bars lie on their side, so that each name has a line of its own. Those of one
// name form a cluster. On a logarithmic scale, which has no zero for a bar to
// start from, they are markers.
type bars struct {
	plot     summary.Plot
	values   values
	key      legend
	clusters [][]bar
}

func barChart(p summary.Plot, v values) Chart {
	var all []bar
	for n, series := range p.Series {
		for _, point := range series.Points {
			all = append(all, bar{point, n})
		}
	}
	b := bars{plot: p, values: v, clusters: summary.GroupBy(all, func(b bar) string { return b.Name })}
	b.key = legendOf(p, func(c draw.Canvas, n int, at vg.Point) {
		if v.log {
			seriesMarker(c, n, at)
		} else {
			box(c, seriesColour(n), rectangle(at.X-5, at.Y-5, at.X+5, at.Y+5))
		}
	})
	return Chart{height: foot, extra: b.height, draw: b.draw}
}

func (b bars) height(width vg.Length) vg.Length {
	height := b.key.height(width)
	for _, cluster := range b.clusters {
		height += vg.Length(len(wrap(cluster[0].Name, width))*lineHeight + len(cluster)*barPitch + clusterGap)
	}
	return height
}

func (b bars) draw(c draw.Canvas) {
	b.key.draw(c)
	var figures vg.Length
	for _, one := range slices.Concat(b.clusters...) {
		figures = max(figures, bold(strong).Width(figure(one.Y)))
	}
	p := panel{x: b.values.scale(across(c) - 1), xLabel: b.plot.YLabel, y: scale{to: 1}}
	// Half of the first label and of the last lie beyond the scale's ends.
	left := max(rightEdge, plain(muted).Width(p.x.ticks[0].Label)/2+1)
	area := draw.Crop(c, left-gutter, rightEdge-max(figures+12, p.x.widest()/2+1), 0, 0)
	p.x = p.x.thinned(area.Size().X - gutter - rightEdge)
	p.over = func(_ draw.Canvas, x, _ func(float64) vg.Length) {
		top := c.Max.Y - b.key.height(c.Size().X)
		for _, cluster := range b.clusters {
			top -= clusterGap
			for _, words := range wrap(cluster[0].Name, c.Size().X) {
				top -= lineHeight
				write(c, plain(strong), c.Min.X, top+5, words)
			}
			bottom := top - vg.Length(len(cluster))*barPitch
			for _, tick := range p.x.ticks {
				c.StrokeLine2(solid(rule, 1), x(tick.Value), top, x(tick.Value), bottom)
			}
			for i, one := range cluster {
				y := top - barPitch*(vg.Length(i)+0.5)
				b.drawBar(c, one, func(v float64) vg.Length { return x(max(v, p.x.from)) }, y)
				text := figure(one.Y)
				write(c, bold(strong), c.Max.X-bold(strong).Width(text), y-4, text)
			}
			if mark := b.plot.Mark; mark.Name != "" {
				c.StrokeLine2(dashed(strong, 1.2), x(mark.Y), top+1, x(mark.Y), bottom-1)
			}
			top = bottom
		}
	}
	p.draw(area, c.Min.Y+foot, c.Max.Y)
}

func (b bars) drawBar(c draw.Canvas, one bar, x func(float64) vg.Length, y vg.Length) {
	if b.values.log {
		marker(c, seriesColour(one.series), one.series, vg.Point{X: x(one.Y), Y: y}, 4.5)
	} else {
		box(c, seriesColour(one.series), rectangle(x(0), y-5.5, x(one.Y), y+5.5))
	}
	if r := one.Range; r != nil {
		whisker(c, strong, vg.Point{X: x(r[0]), Y: y}, vg.Point{X: x(r[1]), Y: y})
	}
}

// thinned drops every other label until the rest stand apart along length.
func (s scale) thinned(length vg.Length) scale {
	for len(s.ticks) > 2 && (s.widest()+10)*vg.Length(len(s.ticks)-1) > length {
		all := s.ticks
		s.ticks = nil
		for pair := range slices.Chunk(all, 2) {
			s.ticks = append(s.ticks, pair[0])
		}
	}
	return s
}

// figure has three significant digits, or all that precede the point.
func figure(x float64) string {
	if x < 0 {
		return "-" + figure(-x)
	}
	if x >= 100 {
		return number(math.Round(x))
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}
