package nginxconf

import (
	"regexp"
	"strings"
)

// token is a word, or one of the signs ; { and }. The zero sign marks a word.
type token struct {
	word string
	sign byte
	line int
	// bare says that a word had no quotes.
	bare bool
	// start is its offset in the file, after any quote.
	start int
}

// endOfFile is the sign of the token after the last.
const endOfFile = 0xff

// lexer splits a file as nginx's ngx_conf_read_token does.
type lexer struct {
	file, rest   string
	line, offset int
	used         *usage
	// onDisk says that the text is just what nginx reads, and no paste that may be damaged.
	onDisk bool
}

var escapes = strings.NewReplacer(`\"`, `"`, `\'`, `'`, `\\`, `\`, `\t`, "\t", `\r`, "\r", `\n`, "\n")

func (l *lexer) fail(line int, problem string) error {
	return &Error{Place{l.file, line}, problem}
}

func (l *lexer) skip(n int) {
	l.line += strings.Count(l.rest[:n], "\n")
	l.rest, l.offset = l.rest[n:], l.offset+n
}

func (l *lexer) skipLine() {
	line, _, _ := strings.Cut(l.rest, "\n")
	l.skip(len(line))
}

func (l *lexer) next() (token, error) {
	for l.rest != "" {
		switch c := l.rest[0]; c {
		case ' ', '\t', '\r', '\n':
			l.skip(1)
		case '#':
			l.skipLine()
		case ';', '{', '}':
			l.skip(1)
			return token{sign: c, line: l.line, start: l.offset - 1}, nil
		case '"', '\'':
			line, start := l.line, l.offset+1
			word, closed := l.quoted()
			if !closed {
				return token{}, l.fail(line, "a quote opens here and never closes")
			}
			return token{word: word, line: line, start: start}, nil
		default:
			return l.bare(), nil
		}
	}
	return token{sign: endOfFile, line: l.line}, nil
}

func (l *lexer) quoted() (word string, closed bool) {
	for i := 1; i < len(l.rest); i++ {
		switch l.rest[i] {
		case '\\':
			i++
		case l.rest[0]:
			word = l.rest[1:i]
			l.skip(i + 1)
			return word, true
		}
	}
	return "", false
}

// bare reads a word without quotes. Inside one, # and } are ordinary, and so is
// the brace of ${name}.
func (l *lexer) bare() token {
	end := 0
	for ; end < len(l.rest); end++ {
		c := l.rest[end]
		if c == '\\' || strings.HasPrefix(l.rest[end:], "${") {
			end++
		} else if strings.IndexByte(" \t\r\n;{", c) >= 0 {
			break
		}
	}
	end = min(end, len(l.rest))
	t := token{word: l.rest[:end], line: l.line, bare: true, start: l.offset}
	l.skip(end)
	return t
}

var longBracket = regexp.MustCompile(`^(?:--)?\[(=*)\[`)

// skipLua passes the body and closing brace of a block of Lua, whose strings and
// comments may hold braces of their own.
func (l *lexer) skipLua() error {
	line := l.line
	for depth := 1; l.rest != ""; {
		c := l.rest[0]
		var long []string
		if c == '[' || c == '-' {
			long = longBracket.FindStringSubmatch(l.rest)
		}
		switch {
		case long != nil:
			_, after, _ := strings.Cut(l.rest[len(long[0]):], "]"+long[1]+"]")
			l.skip(len(l.rest) - len(after))
		case strings.HasPrefix(l.rest, "--"):
			l.skipLine()
		case c == '"' || c == '\'':
			if _, closed := l.quoted(); !closed {
				l.skip(len(l.rest))
			}
		case c == '{':
			depth++
			l.skip(1)
		case c == '}':
			l.skip(1)
			if depth--; depth == 0 {
				return nil
			}
		default:
			l.skip(1)
		}
	}
	return l.fail(line, "a block of Lua opens here and never closes")
}
