package yamlfile

import (
	"fmt"
	"iter"
	"slices"
	"strings"
)

type kind int

const (
	null kind = iota
	scalar
	list
	mapping
)

// Node is a value in a file, or nil for a key that is absent.
type Node struct {
	file *file
	at   position
	// label names the value in errors: usually its key, in quotes.
	label   string
	kind    kind
	text    string
	items   []*Node
	entries []entry
}

// entry is a key with its value. A map's own entries precede the merged ones.
type entry struct {
	key, value *Node
	merged     bool
}

// Failf records a mistake at n, which must not be nil, unless the file already
// has one.
func (n *Node) Failf(format string, args ...any) {
	if n.file.err == nil {
		n.file.fail(n.at, fmt.Sprintf(format, args...))
	}
}

// Err is the first mistake found anywhere in the file of n.
func (n *Node) Err() error { return n.file.err }

// IsBlank reports whether n is absent, or a key without a value.
func (n *Node) IsBlank() bool { return n == nil || n.kind == null }

// IsScalar reports whether n is a single value.
func (n *Node) IsScalar() bool { return n != nil && n.kind == scalar }

// IsEmptyList reports whether n is [].
func (n *Node) IsEmptyList() bool { return n != nil && n.kind == list && len(n.items) == 0 }

// IsMap reports whether n has keys and values.
func (n *Node) IsMap() bool { return n != nil && n.kind == mapping }

func (n *Node) describe() string {
	switch n.kind {
	case scalar:
		return fmt.Sprintf("%.60q", n.text)
	case list:
		return "a list"
	case mapping:
		return "a map"
	}
	return "nothing"
}

// want records that n is not of the form that its place calls for.
func (n *Node) want(form string) {
	n.Failf("%s needs %s, but has %s", n.label, form, n.describe())
}

// Items returns the items of a list that must not be empty. Any other value
// counts as a list of one.
func (n *Node) Items() []*Node {
	switch {
	case n == nil:
		return nil
	case n.kind == null || n.IsEmptyList():
		n.Failf("%s is empty (give at least one value)", n.label)
		return nil
	case n.kind == list:
		return slices.Clone(n.items)
	}
	return []*Node{n}
}

// Entries yields the keys and values of a map whose keys the user chooses.
func (n *Node) Entries() iter.Seq2[*Node, *Node] {
	entries := n.asMap()
	return func(yield func(key, value *Node) bool) {
		for _, e := range entries {
			if !yield(e.key, e.value) {
				return
			}
		}
	}
}

func (n *Node) asMap() []entry {
	if n == nil {
		return nil
	}
	if n.kind == scalar || n.kind == list {
		n.want(`keys and values, written "key: value"`)
	}
	return n.entries
}

// Fields returns a map's values under the given keys, which the file may spell
// in any letter case and with - for _. A key given with a final ! is required.
// Other keys are mistakes, except that those starting with x- are ignored: they
// are a place for anchors.
func (n *Node) Fields(keys ...string) map[string]*Node {
	if n == nil {
		return nil
	}
	names := make([]string, len(keys))
	for i, key := range keys {
		names[i] = strings.TrimSuffix(key, "!")
	}
	values, written := map[string]*Node{}, map[string]*Node{}
	for _, e := range n.asMap() {
		name, known := match(e.key.text, names)
		switch {
		case strings.HasPrefix(e.key.text, "x-"):
		case !known && strings.Contains(e.key.text, ":"):
			e.key.Failf("unknown key %q (put a space after the colon)", e.key.text)
		case !known:
			e.key.Failf("unknown key %q (%s)", e.key.text, Hint(e.key.text, names))
		case written[name] == nil:
			values[name], written[name] = e.value, e.key
		case !e.merged:
			e.key.repeats(written[name])
		}
	}
	for i, name := range names {
		if name != keys[i] && values[name] == nil {
			n.Failf("%s lacks the key %q (add it)", n.label, name)
		}
	}
	return values
}

func match(word string, known []string) (string, bool) {
	word = fold(word)
	for _, candidate := range known {
		if fold(candidate) == word {
			return candidate, true
		}
	}
	return "", false
}
