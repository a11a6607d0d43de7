package summary

import (
	"testing"

	"github.com/pqlab/pqlab/analysis/internal/measure"
)

func TestRoundingNeverMakesAShareNoneOrAll(t *testing.T) {
	for postQuantum, want := range map[int]string{0: "0%", 1: "<1%", 496: "50%", 999: ">99%", 1000: "100%"} {
		if got := ShareText(measure.Share{PostQuantum: postQuantum, Answered: 1000}); got != want {
			t.Errorf("%d of 1000 is %s, want %s", postQuantum, got, want)
		}
	}
}
