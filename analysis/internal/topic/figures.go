package topic

import (
	"math"
	"slices"
	"strconv"

	"github.com/pqlab/pqlab/analysis/internal/table"
)

// threeDigits keeps three significant digits, and all of a whole part.
func threeDigits(x float64) string {
	if x >= 100 {
		return table.Thousands(int(math.Round(x)))
	}
	if math.Abs(x) >= 10 {
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', 2, 64)
}

// figureText has three significant digits, or all that precede the point.
func figureText(x float64, unit string) string {
	rounded := math.Round(x)
	if math.Abs(x) < 100 {
		rounded, _ = strconv.ParseFloat(strconv.FormatFloat(x, 'g', 3, 64), 64)
	}
	return withUnit(strconv.FormatFloat(rounded, 'f', -1, 64), unit)
}

func withUnit(number, unit string) string {
	if slices.Contains([]string{"", "%", "×", "/s"}, unit) {
		return number + unit
	}
	return number + " " + unit
}
