package yamlfile

import (
	"fmt"
	"strings"

	"github.com/agnivade/levenshtein"
)

// Hint helps with a word that is not among the known ones: it names the
// nearest, or else lists them.
func Hint(word string, known []string) string {
	const mostListed = 48
	if near, ok := nearest(word, known); ok {
		return fmt.Sprintf("did you mean %q?", near)
	}
	switch {
	case len(known) == 0:
		return "there are none"
	case len(known) > mostListed:
		return "choose from " + strings.Join(known[:mostListed], ", ") + ", ..."
	}
	return "choose from " + strings.Join(known, ", ")
}

// nearest allows one typo in three letters, so that among one-letter names
// only another letter case counts as near.
func nearest(word string, known []string) (string, bool) {
	const longest = 100
	if len(word) > longest {
		return "", false
	}
	word = fold(word)
	best, least := "", (len(word)+1)/3+1
	for _, candidate := range known {
		if d := levenshtein.ComputeDistance(word, fold(candidate)); d < least {
			best, least = candidate, d
		}
	}
	return best, best != ""
}

// fold drops the letter case and word separators in which spellings of one
// keyword differ.
func fold(word string) string {
	return strings.Map(func(r rune) rune {
		if r == '-' || r == '_' || r == ' ' {
			return -1
		}
		return r
	}, strings.ToLower(word))
}
