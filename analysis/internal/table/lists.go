package table

import (
	"fmt"
	"strings"
	"time"
)

// List writes the first few of items, as in "a, b, c and 4 more".
func List(items []string, most int) string {
	switch n := len(items); {
	case n <= 1:
		return strings.Join(items, "")
	case n > most+1:
		return fmt.Sprintf("%s and %s more", strings.Join(items[:most], ", "), Thousands(n-most))
	default:
		return strings.Join(items[:n-1], ", ") + " and " + items[n-1]
	}
}

// Span writes a time from a config in words, as in "10 minutes".
func Span(d time.Duration) string {
	for _, unit := range []struct {
		length time.Duration
		name   string
	}{{time.Hour, "hour"}, {time.Minute, "minute"}, {time.Second, "second"}} {
		if d >= unit.length && d%unit.length == 0 {
			return Count(int(d/unit.length), unit.name)
		}
	}
	return d.String()
}

// Lines gives the lines of a program's output that are not blank.
func Lines(output string) (lines []string) {
	for line := range strings.Lines(output) {
		if line = strings.TrimSpace(line); line != "" {
			lines = append(lines, line)
		}
	}
	return lines
}
