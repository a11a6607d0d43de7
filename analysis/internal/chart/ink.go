package chart

import (
	"fmt"
	"image/color"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/analysis/internal/summary"
)

// colour is a colour by its role, so that an SVG can follow the reader's theme.
type colour int

const (
	paper colour = iota
	strong
	muted
	rule
	shade
	bad
	blue
	orange
	green
	purple
	colours
)

// themes gives a colour's colours. Blue, orange, green and purple stay apart for
// colour-blind readers, and each is dark enough for text.
func (i colour) themes() (light, dark uint32) {
	pair := [colours][2]uint32{
		paper: {0xffffff, 0x14171c}, strong: {0x1b1f24, 0xe6e9ee}, muted: {0x5b6470, 0x9ba5b3},
		rule: {0xdde1e6, 0x343b45}, shade: {0xfbf1d6, 0x38321f}, bad: {0xc4262e, 0xff7b7b},
		blue: {0x1565c0, 0x6cb2ff}, orange: {0xb85c00, 0xf5a54a}, green: {0x00796b, 0x45cdb4}, purple: {0x8e44ad, 0xcf9bf0},
	}[i]
	return pair[0], pair[1]
}

// RGBA is the colour on a light background, which a PNG has.
func (i colour) RGBA() (r, g, b, a uint32) {
	light, _ := i.themes()
	return color.RGBA{uint8(light >> 16), uint8(light >> 8), uint8(light), 0xff}.RGBA()
}

func seriesColour(n int) colour { return blue + colour(n) }

// byChart groups series by experiment, with no more in a chart than there are colours.
func byChart[T any](series []T, experiment func(T) string) (charts [][]T) {
	for _, same := range summary.GroupBy(series, experiment) {
		charts = slices.AppendSeq(charts, slices.Chunk(same, int(colours-blue)))
	}
	return charts
}

// Style is the CSS that an inline SVG needs from its page. Print is always light.
func Style() string {
	var light, dark strings.Builder
	for i := range colours {
		l, d := i.themes()
		fmt.Fprintf(&light, ".chart .f%d{fill:#%06x}.chart .s%[1]d{stroke:#%06[2]x}", i, l)
		fmt.Fprintf(&dark, ".chart .f%d{fill:#%06x}.chart .s%[1]d{stroke:#%06[2]x}", i, d)
	}
	return `.chart{fill:none;stroke-linejoin:round;font-family:Arial,"Liberation Sans",Helvetica,sans-serif}` +
		light.String() + "@media screen and (prefers-color-scheme:dark){" + dark.String() + "}"
}
