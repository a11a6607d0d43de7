package yamlfile

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode"
)

// convert reads a scalar, quoted or not, or records that it is not of the form.
func convert[T any](n *Node, absent T, form string, parse func(text string) (T, bool)) T {
	if n == nil {
		return absent
	}
	if n.kind == scalar {
		if value, ok := parse(n.text); ok {
			return value
		}
	}
	n.want(form)
	return absent
}

// Text returns a single value as it was written, without surrounding space.
func (n *Node) Text(absent string) string {
	return convert(n, absent, "a single value", func(text string) (string, bool) { return text, true })
}

// Choice returns the one of choices that n spells, as Fields matches keys.
func (n *Node) Choice(absent string, choices ...string) string {
	if !n.IsScalar() {
		return n.Text(absent)
	}
	choice, ok := match(n.text, choices)
	if !ok {
		n.Failf("%s cannot be %s (%s)", n.label, n.describe(), Hint(n.text, choices))
		return absent
	}
	return choice
}

// Bool accepts true, yes and on, and their opposites.
func (n *Node) Bool(absent bool) bool {
	return convert(n, absent, "true or false", func(text string) (bool, bool) {
		switch strings.ToLower(text) {
		case "true", "yes", "on":
			return true, true
		case "false", "no", "off":
			return false, true
		}
		return false, false
	})
}

// Int returns a whole number from least to most. It refuses what readers
// disagree on: 010, 1,000 and 1.000.
func (n *Node) Int(absent, least, most int64) int64 {
	form := fmt.Sprintf("a whole number from %d to %d, in plain digits", least, most)
	return convert(n, absent, form, func(text string) (int64, bool) {
		text = strings.ReplaceAll(text, "_", "")
		if digits := strings.TrimLeft(text, "+-"); len(digits) > 1 && digits[0] == '0' && digits[1] != '.' {
			return 0, false
		}
		value, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			_, fraction, _ := strings.Cut(text, ".")
			f, err := strconv.ParseFloat(text, 64)
			if err != nil || f != math.Trunc(f) || math.Abs(f) >= 1<<53 || len(fraction) == 3 && allDigits(fraction) {
				return 0, false
			}
			value = int64(f)
		}
		return value, least <= value && value <= most
	})
}

// Percent returns a number from 1 to 100, with or without a % sign. It refuses
// 0.9, which may mean 90%.
func (n *Node) Percent(absent float64) float64 {
	return convert(n, absent, "a percentage from 1 to 100", func(text string) (float64, bool) {
		value, err := strconv.ParseFloat(strings.TrimSpace(strings.TrimSuffix(text, "%")), 64)
		return value, err == nil && 1 <= value && value <= 100
	})
}

// Duration returns a time from least to most, written as 30s, 30 s, 1m30s or
// 2 minutes. Only 0 may lack a unit.
func (n *Node) Duration(absent, least, most time.Duration) time.Duration {
	d := convert(n, absent, "a time with a unit, such as 250ms, 30s or 2m", parseDuration)
	if n != nil && (d < least || d > most) {
		n.want(fmt.Sprintf("a time from %v to %gh", least, most.Hours()))
		return absent
	}
	return d
}

func parseDuration(text string) (time.Duration, bool) {
	var plain strings.Builder
	for rest := strings.ToLower(text); rest != ""; {
		var number, unit string
		number, rest = cutWhile(rest, func(r rune) bool { return !unicode.IsLetter(r) })
		unit, rest = cutWhile(rest, unicode.IsLetter)
		plain.WriteString(strings.TrimSpace(number) + shortUnit(unit))
	}
	d, err := time.ParseDuration(plain.String())
	return d, err == nil
}

func cutWhile(text string, belongs func(rune) bool) (head, rest string) {
	rest = strings.TrimLeftFunc(text, belongs)
	return text[:len(text)-len(rest)], rest
}

func shortUnit(unit string) string {
	switch strings.TrimSuffix(unit, "s") {
	case "usec", "microsecond":
		return "us"
	case "msec", "millisecond":
		return "ms"
	case "sec", "second":
		return "s"
	case "min", "minute":
		return "m"
	case "hr", "hour":
		return "h"
	}
	return unit
}
