package chart

import (
	"bytes"
	"fmt"
	"html"
	"image/color"
	"math"
	"strconv"

	xfont "golang.org/x/image/font"
	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/recorder"

	"github.com/pqlab/pqlab/analysis/internal/table"
)

// svg writes recorded drawing as SVG. Unlike vgsvg it names colours by class, so
// that one drawing serves both themes, and keeps one decimal, so that a page of
// charts stays small. Charts use no transforms, curves or images.
type svg struct {
	bytes.Buffer
	height vg.Length
	colour colour
	width  vg.Length
	dashes []vg.Length
}

// encodeSVG gives an element for a page or, if it is to stand alone, a document.
func encodeSVG(drawing *recorder.Canvas, size vg.Point, label string, alone bool) []byte {
	s := svg{height: size.Y, colour: strong, width: 1}
	fmt.Fprintf(&s, `<svg class="chart" viewBox="0 0 %s %s" role="img" aria-label="%s"`, short(size.X), short(size.Y), escape(label))
	if alone {
		fmt.Fprintf(&s, ` width="%s" height="%s" xmlns="http://www.w3.org/2000/svg"><style>%s</style`, short(size.X), short(size.Y), Style())
	}
	s.WriteString(">\n")
	for _, action := range drawing.Actions {
		switch a := action.(type) {
		case *recorder.SetColor:
			s.setColor(a.Color)
		case *recorder.SetLineWidth:
			s.width = a.Width
		case *recorder.SetLineDash:
			s.dashes = a.Dashes
		case *recorder.Stroke:
			s.stroke(a.Path)
		case *recorder.Fill:
			fmt.Fprintf(&s, `<path class="f%d"`, s.colour)
			s.path(a.Path)
		case *recorder.FillString:
			s.text(a.Font, a.Size, a.Point, a.String)
		}
	}
	s.WriteString("</svg>\n")
	return s.Bytes()
}

func (s *svg) setColor(c color.Color) {
	if i, ok := c.(colour); ok {
		s.colour = i
	}
}

func (s *svg) stroke(path vg.Path) {
	if s.width <= 0 {
		return
	}
	fmt.Fprintf(s, `<path class="s%d" stroke-width="%s"`, s.colour, short(s.width))
	if len(s.dashes) == 2 {
		fmt.Fprintf(s, ` stroke-dasharray="%s %s"`, short(s.dashes[0]), short(s.dashes[1]))
	}
	s.path(path)
}

func (s *svg) path(path vg.Path) {
	s.WriteString(` d="`)
	for _, part := range path {
		switch part.Type {
		case vg.CloseComp:
			s.WriteByte('Z')
			continue
		case vg.MoveComp:
			s.WriteByte('M')
		default:
			s.WriteByte(' ')
		}
		s.WriteString(short(part.Pos.X) + " " + short(s.height-part.Pos.Y))
	}
	s.WriteString("\"/>\n")
}

func (s *svg) text(f font.Font, size vg.Length, at vg.Point, text string) {
	fmt.Fprintf(s, `<text class="f%d" x="%s" y="%s" font-size="%s"`, s.colour, short(at.X), short(s.height-at.Y), short(size))
	// The reader's font may be wider than the one that the layout measured.
	face := plot.DefaultTextHandler.Cache().Lookup(f, size)
	fmt.Fprintf(s, ` textLength="%s" lengthAdjust="spacingAndGlyphs"`, short(face.Width(text)))
	if f.Weight == xfont.WeightBold {
		s.WriteString(` font-weight="bold"`)
	}
	fmt.Fprintf(s, ">%s</text>\n", escape(text))
}

func escape(text string) string { return html.EscapeString(table.Plain(text)) }

// short keeps one decimal. The nudge settles ties, which the last bit of a
// processor's arithmetic would otherwise decide.
func short(l vg.Length) string {
	return strconv.FormatFloat(math.Floor(float64(l)*10+0.50001)/10, 'f', -1, 64)
}
