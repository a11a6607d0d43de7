package yamlfile

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/encoding/unicode/utf32"
)

// flat writes a tree in flow style, without quotes.
func flat(n *Node) string {
	var parts []string
	switch n.kind {
	case list:
		for _, item := range n.items {
			parts = append(parts, flat(item))
		}
		return "[" + strings.Join(parts, " ") + "]"
	case mapping:
		for key, value := range n.Entries() {
			parts = append(parts, key.text+"="+flat(value))
		}
		return "{" + strings.Join(parts, " ") + "}"
	}
	return n.text
}

func mustParse(t *testing.T, text string) *Node {
	t.Helper()
	n, err := Parse("f", []byte(text))
	if err != nil {
		t.Fatalf("%q: %v", text, err)
	}
	return n
}

func TestEncodingsAndLineEnds(t *testing.T) {
	const clean, want = "a: é # note\nb:\n  - 3.10\n", "{a=é b=[3.10]}"
	texts := []string{
		clean, strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), strings.ReplaceAll(clean, "\n", " \t\n"),
		strings.ReplaceAll(clean, " ", "\u00a0"), strings.TrimSpace(clean), "---\n" + clean + "...\n", "%YAML 1.2\n---\n" + clean,
		"# caf\xe9\n" + clean, "# note\n---\n" + clean + "---\n", clean + "\x1a",
	}
	for _, e := range []encoding.Encoding{
		unicode.UTF8BOM,
		unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
		unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM), unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM),
		utf32.UTF32(utf32.LittleEndian, utf32.UseBOM), utf32.UTF32(utf32.BigEndian, utf32.UseBOM),
	} {
		text, err := e.NewEncoder().String(clean)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, text)
	}
	for _, text := range texts {
		if got := flat(mustParse(t, text)); got != want {
			t.Errorf("%q gave %s", text, got)
		}
	}
}

func TestTrees(t *testing.T) {
	for text, want := range map[string]string{
		"[3.0, 3.10, 0x11ec, 1e3, 010, no, !!str 5, '6']": "[3.0 3.10 0x11ec 1e3 010 no 5 6]",
		"[50,100,200]":                     "[50 100 200]",
		"a: &x [1]\nb: *x\nc: &x 2\nd: *x": "{a=[1] b=[1] c=2 d=2}",
		"- &a {x: 1, y: 1}\n- {<<: *a, y: 2}\n- {y: 3, <<: *a}":  "[{x=1 y=1} {y=2 x=1} {y=3 x=1}]",
		"- &a {x: 1}\n- &b {x: 2, y: 2}\n- <<: [*a, *b]\n  z: 3": "[{x=1} {x=2 y=2} {z=3 x=1 y=2}]",
		"a: >\n  b\n  c\n":                            "{a=b c}",
		"a:\n- b:\n- c\nd:":                           "{a=[{b=} c] d=}",
		"{\n\t\"a\":[1, 2],\n\t\"b\":{\"c\":true}\n}": "{a=[1 2] b={c=true}}",
	} {
		if got := flat(mustParse(t, text)); got != want {
			t.Errorf("%q gave %s, want %s", text, got, want)
		}
	}
}

func TestBadFiles(t *testing.T) {
	bomb, ladder := "a0: &a0 [x, x]\n", "a0: &a0 x\n"
	for i := range 40 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		ladder += fmt.Sprintf("a%d: &a%[1]d [*a%d]\n", i+1, i)
	}
	for _, c := range [][2]string{
		{"", "f:1:1: the file is empty"},
		{"# only a comment\n", "f:1:1: the file is empty"},
		{"a: 1\n---\nb: 2", "f:3:2: a second document"},
		{"a: 1\nb: 2\na: 3", `f:3:1: key "a" is given twice, first on line 1`},
		{"a:\n\tb: 1", "indent with spaces, not tabs"},
		{"```yaml\na: 1\n```", "remove the lines of Markdown"},
		{"a: [1\nb: 2", "invalid YAML"},
		{"a: 1\nb: \x1b[2J", "f:2:4: control character U+001B"},
		{`a: "\e[2J"`, "has a control character"},
		{"a: caf\xe9", "f:1:4: this text is not in UTF-8"},
		{"a: “b”", "typographic quote"},
		{"a: !env B", "is not supported"},
		{"[a]: 1", "f:1:"},
		{"a: &base 1\nb: *bse", `f:2:4: no anchor "bse" is defined above (did you mean "base"?`},
		{"a: &a [*a]", "inside its own anchor"},
		{"a: &a 1\nb: {<<: *a}", "<< merges maps"},
		{"[1,000]", "write 1000"},
		{"[500, 12,500]", "write 12500"},
		{bomb, "aliases expand to more than the limit"},
		{ladder, "nesting is deeper"},
		{strings.Repeat("[", 20_000), "nesting is deeper"},
		{strings.Repeat("- ", 20_000) + "a", "nesting is deeper"},
		{strings.Repeat("k", 201) + ": 1", "a key is longer"},
		{strings.Repeat("- a\n", 15_001), "words and signs"},
		{strings.Repeat("#", maxBytes+1), "larger than the limit"},
	} {
		if _, err := Parse("f", []byte(c[0])); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%.40q gave %v, want %q", c[0], err, c[1])
		}
	}
}

func checkScalars[T comparable](t *testing.T, read func(*Node) T, good map[string]T, bad ...string) {
	t.Helper()
	for text, want := range good {
		n := mustParse(t, "k: "+text).Fields("k")["k"]
		if got := read(n); got != want || n.Err() != nil {
			t.Errorf("%s gave %v, %v; want %v", text, got, n.Err(), want)
		}
	}
	for _, text := range append(bad, "", "~", "[1]", "{a: 1}") {
		n := mustParse(t, "k: "+text).Fields("k")["k"]
		if got := read(n); n.Err() == nil {
			t.Errorf("%q was read as %v", text, got)
		}
	}
}

func TestScalars(t *testing.T) {
	checkScalars(t, func(n *Node) int64 { return n.Int(7, 0, 5000) },
		map[string]int64{"0": 0, "1000": 1000, `" 1000 "`: 1000, "1_000": 1000, "1e3": 1000, "1000.0": 1000, "+5": 5},
		"1,000", "1.000", "1 000", "010", "0x10", "1.5", "-1", "5001", "NaN", "1e400", "many")
	checkScalars(t, func(n *Node) time.Duration { return n.Duration(7, 0, time.Hour) },
		map[string]time.Duration{
			"0": 0, "30 s": 30 * time.Second, "1m 30S": 90 * time.Second, "2 minutes": 2 * time.Minute, "1.5 sec": 1500 * time.Millisecond,
			"250ms": 250 * time.Millisecond, "5µs": 5 * time.Microsecond, "1 hr": time.Hour,
		},
		"30", "1m30", "1 5s", "1,5s", "1:30", "-1s", "2h", "s", "1d", `""`)
	checkScalars(t, func(n *Node) bool { return n.Bool(false) }, map[string]bool{"True": true, `"yes"`: true, "on": true, "NO": false}, "1", "maybe")
	checkScalars(t, func(n *Node) float64 { return n.Percent(7) }, map[string]float64{"90": 90, "99.5 %": 99.5}, "0.9", "101", "NaN")
	checkScalars(t, func(n *Node) string { return n.Choice("", "rsa-2048") }, map[string]string{"RSA2048": "rsa-2048"}, "rsa")
}

func TestFields(t *testing.T) {
	root := mustParse(t, "x-base: &b {keep_old: 1, hold: 2}\n<<: *b\nKeep-Old: 3")
	f := root.Fields("keep_old!", "hold", "other")
	if got := [3]int64{f["keep_old"].Int(0, 0, 9), f["hold"].Int(0, 0, 9), f["other"].Int(4, 0, 9)}; got != [3]int64{3, 2, 4} || root.Err() != nil {
		t.Errorf("got %v, %v", got, root.Err())
	}
	for text, want := range map[string]string{
		"user: a\nUser: b": `f:2:1: key "User" is given twice, first on line 1 (remove one)`,
		"usr: a\nprt: 1":   `f:1:1: unknown key "usr" (did you mean "user"?)`,
		"colour: a":        `f:1:1: unknown key "colour" (choose from user, port)`,
		"port: 1":          `f:1:1: the file lacks the key "user" (add it)`,
		"- user: a":        `f:1:1: the file needs keys and values, written "key: value", but has a list`,
	} {
		root := mustParse(t, text)
		if root.Fields("user!", "port"); fmt.Sprint(root.Err()) != want {
			t.Errorf("%q gave %v, want %s", text, root.Err(), want)
		}
	}
}
