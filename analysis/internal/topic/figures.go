package topic

import (
	"math"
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
