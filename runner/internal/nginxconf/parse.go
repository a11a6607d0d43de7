// Package nginxconf reads an nginx configuration: its text, the dump of several
// files that nginx -T prints, or its files on disk. Its errors quote nothing from
// a config but the name of a file.
package nginxconf

import (
	"fmt"
	"strings"
)

// Place is a line of the file that nginx read, also within a dump.
type Place struct {
	File string
	Line int
}

// Directive is a name with arguments, which have lost their quotes.
type Directive struct {
	Place
	Name  string
	Args  []string
	Block Block
	// start is the offset of its name in the file.
	start int
}

// Arg is an argument, or empty if there are too few.
func (d *Directive) Arg(i int) string {
	if d == nil || i >= len(d.Args) {
		return ""
	}
	return d.Args[i]
}

// Block is the directives of one level.
type Block []*Directive

// All returns the directives of a name on this level.
func (b Block) All(name string) (found Block) {
	for _, d := range b {
		if d.Name == name {
			found = append(found, d)
		}
	}
	return found
}

// Last returns the last directive, or nil.
func (b Block) Last() *Directive {
	if len(b) == 0 {
		return nil
	}
	return b[len(b)-1]
}

// Find returns the directives that match on this level and all below it.
func (b Block) Find(match func(*Directive) bool) (found Block) {
	for _, d := range b {
		if match(d) {
			found = append(found, d)
		}
		found = append(found, d.Block.Find(match)...)
	}
	return found
}

// Error is a mistake in a config's syntax.
type Error struct {
	Place
	Problem string
}

func (e *Error) Error() string { return fmt.Sprintf("%s:%d: %s", e.File, e.Line, e.Problem) }

// block reads up to the brace that closes parent, or to the end if that is nil.
func (l *lexer) block(parent *Directive, depth int) (Block, error) {
	var block Block
	var words []token
	for {
		t, err := l.next()
		switch {
		case err != nil:
			return nil, err
		case t.sign == 0:
			if l.used.words++; l.used.words > maxWords {
				return nil, overLimit(maxWords, "words", shrinkMaps)
			}
			words = append(words, t)
		case t.sign == ';' || t.sign == '{':
			d, err := l.directive(words, t, depth)
			if err != nil {
				return nil, err
			}
			block, words = append(block, d), words[:0]
		case len(words) > 0:
			return nil, l.fail(words[0].line, `this directive has no ";" at its end`)
		case t.sign == '}' && parent == nil:
			return nil, l.fail(t.line, `this "}" closes no block`)
		case t.sign == endOfFile && parent != nil:
			return nil, l.fail(parent.Line, "a block opens here and never closes")
		default:
			return block, nil
		}
	}
}

func (l *lexer) directive(words []token, end token, depth int) (d *Directive, err error) {
	if len(words) == 0 {
		return nil, l.fail(end.line, fmt.Sprintf("%q follows no directive", string(end.sign)))
	}
	if l.used.directives++; l.used.directives > maxDirectives {
		return nil, overLimit(maxDirectives, "directives", shrinkMaps)
	}
	d = &Directive{Place: Place{l.file, words[0].line}, Name: words[0].word, start: words[0].start, Args: make([]string, 0, len(words)-1)}
	for i, t := range words[1:] {
		if !l.onDisk && t.bare && t.line > words[i].line && startsDirective(t.word, end) {
			return nil, l.fail(words[i].line, `this line has no ";" at its end, or is the rest of a wrapped comment`)
		}
		if l.onDisk && strings.Contains(t.word, `\`) {
			t.word = escapes.Replace(t.word)
		}
		d.Args = append(d.Args, t.word)
	}
	switch {
	case end.sign == ';':
	case strings.HasSuffix(d.Name, "_by_lua_block"):
		err = l.skipLua()
	case depth >= maxDepth:
		err = l.fail(d.Line, "blocks are nested too deeply")
	default:
		d.Block, err = l.block(d, depth+1)
	}
	return d, err
}

// startsDirective reports whether an argument at the start of a line is surely a
// directive of its own. nginx would notice by the count of arguments; to read
// on would silently lose a setting.
func startsDirective(word string, end token) bool {
	switch word {
	case "server", "http", "stream", "mail":
		return end.sign == '{'
	case "listen", "include", "http2", "worker_processes", "worker_shutdown_timeout":
		return true
	}
	return strings.HasPrefix(word, "ssl_") && !strings.ContainsAny(word, "=:.$")
}
