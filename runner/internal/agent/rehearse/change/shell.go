package change

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_/.:=+@%-]+$`)

// quote makes text one word of a command. The shell cannot hold a NUL.
func quote(text string) (string, error) {
	if strings.ContainsRune(text, 0) {
		return "", fmt.Errorf("%q has a NUL in it, which a script cannot hold", text)
	}
	return literal(text), nil
}

func literal(text string) string {
	if plainWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}

func words(args []string) (string, error) {
	quoted := make([]string, len(args))
	for i, arg := range args {
		var err error
		if quoted[i], err = quote(arg); err != nil {
			return "", err
		}
	}
	return strings.Join(quoted, " "), nil
}

// escape gives what printf's %b turns back into text, with nothing in it that a
// reader of the script could not see.
func escape(text string) string {
	var out strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		switch {
		case r == '\\':
			out.WriteString(`\\`)
		case r == '\r':
			out.WriteString(`\r`)
		case r == '\t' || r != utf8.RuneError && unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			for _, b := range []byte(text[:size]) {
				fmt.Fprintf(&out, `\0%03o`, b)
			}
		}
		text = text[size:]
	}
	return out.String()
}
