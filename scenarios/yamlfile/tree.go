package yamlfile

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/goccy/go-yaml/ast"
)

// tree turns the library's syntax tree into Nodes. An alias shares its anchor's
// children, and counts against the limits as a copy would.
type tree struct {
	*file
	anchors map[string]*anchor
	// nodes and deepest describe what has been built, with aliases expanded.
	nodes, deepest int
}

type anchor struct {
	// node is nil until the anchor's value has ended.
	node          *Node
	nodes, height int
}

func (t *tree) build(source ast.Node, label string, depth int) *Node {
	n := &Node{file: t.file, label: label, at: start()}
	if source == nil || t.err != nil {
		return n
	}
	n.at = positionOf(source.GetToken())
	t.grow(n.at, 1, depth)
	switch source := source.(type) {
	case *ast.NullNode:
	case *ast.AnchorNode:
		return t.anchor(source, label, depth)
	case *ast.AliasNode:
		t.alias(n, source.Value.GetToken().Value, depth)
	case *ast.MappingKeyNode:
		return t.build(source.Value, label, depth)
	case *ast.TagNode:
		if !slices.Contains([]string{"!!str", "!!int", "!!float", "!!bool", "!!seq", "!!map"}, source.Start.Value) {
			n.Failf("the tag %.40q is not supported (remove it, or put the value in quotes)", source.Start.Value)
		}
		return t.build(source.Value, label, depth)
	case *ast.MappingNode:
		t.mapping(n, source.Values, depth)
		if !source.IsFlowStyle && len(n.entries) > 0 && !n.entries[0].merged {
			n.at = n.entries[0].key.at
		}
	case *ast.SequenceNode:
		n.kind = list
		for _, item := range source.Values {
			n.items = append(n.items, t.build(item, label, depth+1))
		}
		checkThousands(n.items)
	case *ast.LiteralNode:
		n.setText(source.Value.Value)
	case ast.ScalarNode:
		n.setText(source.GetToken().Value)
	default:
		n.Failf("this is not a value, a list or a map (check the indentation and brackets)")
	}
	return n
}

func (n *Node) setText(text string) {
	n.kind, n.text = scalar, strings.TrimSpace(text)
	switch {
	case strings.ContainsRune(text, utf8.RuneError):
		n.Failf("this text is not in UTF-8 (save the file as UTF-8)")
	case strings.ContainsFunc(text, unprintable):
		n.Failf("%.60q has a control character (remove it)", text)
	case strings.IndexAny(n.text, "“”‘’„") == 0:
		n.Failf("%.60q starts with a typographic quote (use a straight one)", text)
	}
}

func (t *tree) grow(at position, nodes, depth int) {
	t.nodes += nodes
	t.deepest = max(t.deepest, depth)
	if t.nodes > maxNodes {
		t.fail(at, fmt.Sprintf("aliases expand to more than the limit of %d values (use fewer)", maxNodes))
	}
	if depth > maxDepth {
		t.tooDeep(at)
	}
}

func (t *tree) anchor(source *ast.AnchorNode, label string, depth int) *Node {
	a := &anchor{}
	t.anchors[source.Name.GetToken().Value] = a
	nodes, deepest := t.nodes, t.deepest
	t.deepest = depth
	a.node = t.build(source.Value, label, depth)
	a.nodes, a.height = t.nodes-nodes, t.deepest-depth
	t.deepest = max(t.deepest, deepest)
	return a.node
}

func (t *tree) alias(n *Node, name string, depth int) {
	switch a := t.anchors[name]; {
	case a == nil:
		n.Failf("no anchor %.60q is defined above (%s; a value that starts with * needs quotes)",
			name, Hint(name, slices.Sorted(maps.Keys(t.anchors))))
	case a.node == nil:
		n.Failf("the alias %.60q is inside its own anchor (move it out)", name)
	default:
		t.grow(n.at, a.nodes, depth+a.height)
		n.kind, n.text, n.items, n.entries = a.node.kind, a.node.text, a.node.items, a.node.entries
	}
}

func (t *tree) mapping(n *Node, pairs []*ast.MappingValueNode, depth int) {
	n.kind = mapping
	var merges []*Node
	seen := map[string]*Node{}
	for _, pair := range pairs {
		key := t.build(pair.Key, "a key", depth+1)
		name := key.Text("")
		value := t.build(pair.Value, fmt.Sprintf("%q", name), depth+1)
		if value.kind == null {
			value.at = key.at
		}
		switch {
		case t.err != nil:
			return
		case pair.Key.IsMergeKey() && value.kind == list:
			merges = append(merges, value.items...)
		case pair.Key.IsMergeKey():
			merges = append(merges, value)
		case seen[name] != nil:
			key.repeats(seen[name])
		default:
			seen[name] = key
			n.entries = append(n.entries, entry{key: key, value: value})
		}
	}
	for _, merge := range merges {
		if merge.kind != mapping {
			merge.Failf("<< merges maps, not %s (write <<: *anchor)", merge.describe())
		}
		for _, e := range merge.entries {
			if seen[e.key.text] == nil {
				seen[e.key.text] = e.key
				n.entries = append(n.entries, entry{key: e.key, value: e.value, merged: true})
			}
		}
	}
}

func (n *Node) repeats(first *Node) {
	n.Failf("key %q is given twice, first on line %d (remove one)", n.text, first.at.line)
}

// checkThousands refuses [1,500] and [500, 12,500], in which YAML sees one more
// number than the writer probably meant. [50,100] is left alone.
func checkThousands(items []*Node) {
	touches := func(i int) bool {
		a, b := items[i-1], items[i]
		return a.at.line == b.at.line && a.at.column+len(a.text)+1 == b.at.column
	}
	spaced := false
	for i := 1; i < len(items); i++ {
		spaced = spaced || !touches(i)
	}
	for i := 1; i < len(items); i++ {
		a, b := items[i-1].text, items[i].text
		if !touches(i) || !allDigits(a) || !allDigits(b) || a == "0" || len(a) > 3 || len(b) != 3 {
			continue
		}
		if len(a) == 1 || b[0] == '0' || spaced && len(a) == 2 {
			items[i-1].Failf("%s,%s may be one number or two (write %s%s, or put a space after the comma)", a, b, a, b)
		}
	}
}

func allDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }
