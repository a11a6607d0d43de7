package chart

import (
	"math"
	"slices"
	"strconv"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/pqlab/pqlab/analysis/internal/stats"
	"github.com/pqlab/pqlab/analysis/internal/table"
)

const (
	// gutter holds the labels of a vertical axis, and foot those of a horizontal one.
	gutter, foot = 44, 40
	// headroom holds a panel's heading, and rightEdge half of the last label.
	headroom, rightEdge = 28, 16
)

func plain(i colour) text.Style {
	return text.Style{Color: i, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: 12}, Handler: plot.DefaultTextHandler}
}

func bold(i colour) text.Style {
	style := plain(i)
	style.Font.Weight = xfont.WeightBold
	return style
}

// write puts words on the baseline y, cut to fit c, and returns where they end.
func write(c draw.Canvas, style text.Style, x, y vg.Length, words string) vg.Length {
	const longest = 200
	if words = table.Plain(words); words == "" {
		return x
	}
	runes := []rune(words)
	for n := min(len(runes), longest); x+style.Width(words) > c.Max.X+1; n-- {
		if n == 0 {
			return x
		}
		words = string(runes[:n-1]) + "…"
	}
	c.SetColor(style.Color)
	c.FillString(style.Handler.Cache().Lookup(style.Font, style.Font.Size), vg.Point{X: x, Y: y}, words)
	return x + style.Width(words)
}

func box(c draw.Canvas, i colour, r vg.Rectangle) {
	c.SetColor(i)
	c.Fill(r.Path())
}

func rectangle(x0, y0, x1, y1 vg.Length) vg.Rectangle {
	return vg.Rectangle{Min: vg.Point{X: x0, Y: y0}, Max: vg.Point{X: x1, Y: y1}}
}

func solid(i colour, width vg.Length) draw.LineStyle { return draw.LineStyle{Color: i, Width: width} }

func dashed(i colour, width vg.Length) draw.LineStyle {
	return draw.LineStyle{Color: i, Width: width, Dashes: []vg.Length{4, 3}}
}

// marker gives each series a shape, so that print in grey tells them apart.
func marker(c draw.Canvas, i colour, shape int, at vg.Point, radius vg.Length) {
	sides := [...]int{16, 4, 3, 5}[shape]
	if sides < 16 {
		radius *= 1.3
	}
	corners := make([]vg.Point, sides)
	for n := range corners {
		sin, cos := math.Sincos(2 * math.Pi * float64(n) / float64(sides))
		corners[n] = vg.Point{X: at.X + radius*vg.Length(sin), Y: at.Y + radius*vg.Length(cos)}
	}
	c.FillPolygon(i, corners)
}

// layer is a plotter that needs no range of its own.
type layer func(c draw.Canvas, x, y func(float64) vg.Length)

// Plot implements plot.Plotter.
func (l layer) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	l(c, x, y)
}

// scale is an axis whose ends are round.
type scale struct {
	from, to float64
	ticks    plot.ConstantTicks
	log      bool
}

// linear covers from and to with at most about the given number of steps.
func linear(from, to float64, steps int) scale {
	if to <= from {
		to = from + 1
	}
	least := (to - from) / float64(steps)
	decade := math.Pow(10, math.Floor(math.Log10(least)))
	step := 10 * decade
	for _, m := range []float64{5, 2, 1} {
		if m*decade >= least*0.999 {
			step = m * decade
		}
	}
	first, last := math.Floor(from/step+1e-9), math.Ceil(to/step-1e-9)
	s := scale{from: first * step, to: last * step}
	for n := range int(last-first) + 1 {
		value := (first + float64(n)) * step
		s.ticks = append(s.ticks, plot.Tick{Value: value, Label: number(value)})
	}
	return s
}

// until ends the scale at a value that need not be round.
func (s scale) until(to float64) scale {
	s.to = to
	s.ticks = slices.DeleteFunc(s.ticks, func(t plot.Tick) bool { return t.Value > to*1.0001 })
	return s
}

// decades covers from and to, which are positive, with whole powers of ten.
func decades(from, to float64) scale {
	first := int(math.Floor(math.Log10(from) + 1e-9))
	last := max(int(math.Ceil(math.Log10(to)-1e-9)), first+1)
	s := scale{from: math.Pow10(first), to: math.Pow10(last), log: true}
	for n := first; n <= last; n += 1 + (last-first)/6 {
		s.ticks = append(s.ticks, plot.Tick{Value: math.Pow10(n), Label: number(math.Pow10(n))})
	}
	return s
}

func number(x float64) string {
	if x = stats.Round(x); x <= -1000 {
		return "-" + number(-x)
	} else if x >= 1000 && x == math.Trunc(x) {
		return table.Thousands(int(x))
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}

func (s scale) apply(axis *plot.Axis) {
	axis.Min, axis.Max, axis.Tick.Marker = s.from, s.to, s.ticks
	if s.log {
		axis.Scale = plot.LogScale{}
	}
	axis.LineStyle, axis.Tick.LineStyle, axis.Tick.Length = solid(rule, 0), solid(rule, 0), 0
	axis.Padding, axis.Tick.Label.Color, axis.Tick.Label.Font = 4, muted, plain(muted).Font
	axis.Label.TextStyle.Color, axis.Label.TextStyle.Font, axis.Label.Padding = muted, plain(muted).Font, 4
}

// line is one series. A point whose Y is NaN is a gap.
type line struct {
	style  draw.LineStyle
	points plotter.XYs
}

// Plot implements plot.Plotter.
func (l line) Plot(c draw.Canvas, p *plot.Plot) {
	x, y := p.Transforms(&c)
	var stretch []vg.Point
	flush := func() {
		if len(stretch) == 1 {
			stretch = append(stretch, stretch[0].Add(vg.Point{X: 2}))
		}
		c.StrokeLines(l.style, stretch)
		stretch = nil
	}
	for _, point := range l.points {
		if math.IsNaN(point.Y) {
			flush()
		} else if point.X >= p.X.Min && point.X <= p.X.Max {
			stretch = append(stretch, vg.Point{X: x(point.X), Y: y(point.Y)})
		}
	}
	flush()
}

// extent is the lowest and highest Y. With no points, both are 1.
func extent(lines []line) (low, high float64) {
	low, high = math.Inf(1), math.Inf(-1)
	for _, l := range lines {
		for _, point := range l.points {
			if !math.IsNaN(point.Y) {
				low, high = min(low, point.Y), max(high, point.Y)
			}
		}
	}
	if low > high {
		return 1, 1
	}
	return low, high
}

// entry names a series in a heading, after a sample of its line or its marker.
type entry struct {
	name  string
	style draw.LineStyle
	mark  func(draw.Canvas, vg.Point)
}

func heading(c draw.Canvas, y vg.Length, title string, legend []entry) {
	x := write(c, bold(strong), c.Min.X, y, title)
	for _, e := range legend {
		if x+40 > c.Max.X {
			return
		}
		if e.mark != nil {
			e.mark(c, vg.Point{X: x + 20, Y: y + 4})
		} else {
			c.StrokeLine2(e.style, x+11, y+4, x+25, y+4)
		}
		x = write(c, plain(muted), x+29, y, e.name)
	}
}

// panel is one plot with its heading.
type panel struct {
	title  string
	legend []entry
	x, y   scale
	// xLabel is empty where a panel further down has the horizontal axis.
	xLabel      string
	lines       []line
	under, over layer
}

// draw puts the data between the heights bottom and top of c. Every panel has
// the same left and right edges, whatever its labels.
func (pn panel) draw(c draw.Canvas, bottom, top vg.Length) {
	if pn.title != "" {
		heading(c, top+12, pn.title, pn.legend)
	}
	p := plot.New()
	p.BackgroundColor, p.X.Label.Text = nil, pn.xLabel
	pn.x.apply(&p.X)
	pn.y.apply(&p.Y)
	if pn.xLabel == "" {
		p.HideX()
	}
	if pn.under != nil {
		p.Add(pn.under)
	}
	p.Add(&plotter.Grid{Horizontal: solid(rule, 1)})
	for _, l := range pn.lines {
		p.Add(l)
	}
	if pn.over != nil {
		p.Add(pn.over)
	}
	want := rectangle(c.Min.X+gutter, bottom, c.Max.X-rightEdge, top)
	c.Rectangle = want
	for range 3 { // The padding for labels depends a little on the size.
		got := p.DataCanvas(c)
		c.Min, c.Max = c.Min.Add(want.Min.Sub(got.Min)), c.Max.Add(want.Max.Sub(got.Max))
	}
	p.Draw(c)
}

// across is how many steps of a horizontal axis fit c.
func across(c draw.Canvas) int { return max(int(c.Size().X/75), 6) }
