package draft

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/pqlab/pqlab/runner/internal/nginxconf"
)

// sanitize makes a name from the input safe in a terminal, a comment and a quoted string.
func sanitize(name string) string {
	const most = 120
	runes := []rune(strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(`/\._-+@~:*() `, r) {
			return r
		}
		return '?'
	}, name))
	if len(runes) > most {
		return "..." + string(runes[len(runes)-most:])
	}
	return string(runes)
}

func place(p nginxconf.Place) string { return fmt.Sprintf("%s:%d", sanitize(p.File), p.Line) }

// listAtMost lists distinct names, and counts those beyond the most.
func listAtMost(names []string, most int) string {
	var shown []string
	seen := map[string]bool{}
	for _, name := range names {
		if !seen[name] && len(shown) < most {
			shown = append(shown, name)
		}
		seen[name] = true
	}
	text := strings.Join(shown, ", ")
	if more := len(seen) - len(shown); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	return text
}

// wrap breaks text at spaces into lines that begin with first, and then with rest.
func wrap(first, rest, text string) string {
	const width = 110
	var lines []string
	line := first
	for i, word := range strings.Fields(text) {
		if i > 0 && len(line)+len(word) >= width {
			lines, line = append(lines, line), rest
		} else if i > 0 {
			line += " "
		}
		line += word
	}
	return strings.Join(append(lines, line), "\n")
}
