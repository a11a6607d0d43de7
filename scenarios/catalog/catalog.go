// Package catalog lists the servers and TLS libraries that pqlab knows, and
// the facts about each that more than one package needs. Code that depends on
// such a fact looks it up here, and never compares a name.
//
// A name that is not listed, as in a study from a later release, still gives a
// Server or a Library: one that has that name and claims nothing.
package catalog

import (
	"slices"
	"strconv"
	"strings"
)

// CompareVersions orders versions by their numbers, so that 3.5.10 follows 3.5.9.
// A series, such as 3.5, comes before each of its releases.
func CompareVersions(a, b string) int {
	return slices.Compare(numbers(a), numbers(b))
}

// SameSeries reports whether two versions share their first two numbers.
func SameSeries(a, b string) bool {
	x, y := numbers(a), numbers(b)
	return slices.Equal(x[:min(2, len(x))], y[:min(2, len(y))])
}

func numbers(version string) []int {
	var parts []int
	for part := range strings.FieldsFuncSeq(version, func(r rune) bool { return !isDigit(r) }) {
		n, _ := strconv.Atoi(part)
		parts = append(parts, n)
	}
	return parts
}

func isDigit(r rune) bool { return r >= '0' && r <= '9' }

func isVersion(text string) bool { return text != "" && isDigit(rune(text[0])) }
