// Package yamlfile reads YAML as people type it, and reports a mistake as
// file:line:column with a hint.
//
// Parse gives a tree of Nodes in which aliases and merge keys are resolved and
// every scalar is still its text, so that 3.10 never becomes 3.1. Accessors
// return no error: the file keeps its first mistake, and the caller asks for it
// with Err when it has read everything. A nil *Node stands for a key that is
// absent, and its accessors return the default.
package yamlfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

const (
	maxBytes     = 256 << 10
	maxTokens    = 30_000
	maxDepth     = 32
	maxKeyLength = 200
	// maxNodes counts a value once for every alias that leads to it.
	maxNodes = 100_000
)

type position struct{ line, column int }

func start() position { return position{1, 1} }

func positionOf(t *token.Token) position {
	if t == nil || t.Position == nil {
		return start()
	}
	return position{max(t.Position.Line, 1), max(t.Position.Column, 1)}
}

// file keeps the first mistake found.
type file struct {
	name string
	err  error
}

func (f *file) fail(at position, message string) {
	if f.err == nil {
		f.err = fmt.Errorf("%s:%d:%d: %s", f.name, at.line, at.column, message)
	}
}

// Parse reads the one document in data. The filename only labels errors.
func Parse(filename string, data []byte) (*Node, error) {
	f := &file{name: filename}
	var root *Node
	if body := f.document(f.decode(data)); f.err == nil {
		t := &tree{file: f, anchors: map[string]*anchor{}}
		root = t.build(body, "the file", 0)
	}
	if f.err != nil {
		return nil, f.err
	}
	return root, nil
}

func (f *file) document(text string) (body ast.Node) {
	// The library panics on some malformed input.
	defer func() {
		if recover() != nil {
			f.fail(start(), "this is not valid YAML (check its brackets, quotes and indentation)")
		}
	}()
	tokens := lexer.Tokenize(text)
	if f.checkTokens(tokens); f.err != nil {
		return nil
	}
	parsed, err := parser.Parse(tokens, 0, parser.AllowDuplicateMapKey())
	if err != nil {
		f.syntaxError(err, text)
		return nil
	}
	for _, doc := range parsed.Docs {
		switch doc.Body.(type) {
		case nil, *ast.DirectiveNode:
			continue
		}
		if body != nil {
			f.fail(positionOf(doc.Body.GetToken()), "a second document starts here (remove the --- before it, or give it a file of its own)")
		}
		body = doc.Body
	}
	if body == nil {
		f.fail(start(), "the file is empty (is it the right file, and was it saved?)")
	}
	return body
}

func (f *file) syntaxError(err error, text string) {
	at, message := start(), err.Error()
	if syntax, ok := errors.AsType[yaml.Error](err); ok {
		at, message = positionOf(syntax.GetToken()), syntax.GetMessage()
	}
	hint := "check the indentation, brackets and quotes here and on the line above, and that a space follows each colon"
	lines := strings.Split(text, "\n")
	switch line := strings.TrimLeft(lines[min(at.line, len(lines))-1], " "); {
	case strings.HasPrefix(line, "\t"):
		hint = "indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		hint = "remove the lines of Markdown that start with ```"
	}
	message, _, _ = strings.Cut(message, "\n")
	f.fail(at, fmt.Sprintf("invalid YAML: %.200s (%s)", message, hint))
}

// checkTokens applies the limits that must hold before the library's parser
// runs, as its memory grows with the product of depth, key length and tokens.
func (f *file) checkTokens(tokens token.Tokens) {
	if len(tokens) > maxTokens {
		f.fail(positionOf(tokens[maxTokens]), fmt.Sprintf("the file has more than the limit of %d words and signs (split it)", maxTokens))
	}
	var indents []int
	brackets := 0
	indent := func(t *token.Token) {
		if brackets > 0 {
			return
		}
		column := positionOf(t).column
		for len(indents) > 0 && indents[len(indents)-1] >= column {
			indents = indents[:len(indents)-1]
		}
		indents = append(indents, column)
	}
	for i, t := range tokens {
		switch t.Type {
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets = max(brackets-1, 0)
		case token.SequenceEntryType, token.MappingKeyType:
			indent(t)
		case token.MappingValueType:
			key := tokens[max(i-1, 0)]
			if len(key.Value) > maxKeyLength {
				f.fail(positionOf(key), fmt.Sprintf("a key is longer than the limit of %d characters (shorten it)", maxKeyLength))
			}
			indent(key)
		}
		if brackets+len(indents) > maxDepth {
			f.tooDeep(positionOf(t))
			return
		}
	}
}

func (f *file) tooDeep(at position) {
	f.fail(at, fmt.Sprintf("nesting is deeper than the limit of %d levels (flatten it)", maxDepth))
}
