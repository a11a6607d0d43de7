package remote

import (
	"strings"
	"unicode"
)

// Printable replaces the characters in a host's output that could control a terminal with
// U+FFFD. Tabs and line feeds stay, and carriage returns are dropped.
func Printable(text string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == '\r':
			return -1
		case r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Bidi_Control):
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

// hostError names the host of an error, whose text the host may have chosen.
type hostError struct {
	name string
	err  error
}

func (e hostError) Error() string { return Printable(e.name + ": " + e.err.Error()) }

func (e hostError) Unwrap() error { return e.err }
