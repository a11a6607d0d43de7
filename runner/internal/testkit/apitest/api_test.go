// Package apitest checks that all that a release promised is still there.
//
// A promise is one line of text. Each file in testdata lists those of a release.
package apitest

import (
	"encoding/json"
	"flag"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	checkout = flag.String("checkout", "../../../..", "the source tree to read")
	record   = flag.String("record", "", "write that tree's promises to testdata/`RELEASE`.txt")
)

// promises is a set of lines.
type promises map[string]bool

func (p promises) add(words ...string) { p[strings.Join(words, " ")] = true }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestWhatWasReleasedIsStillThere(t *testing.T) {
	now := promises{}
	now.addGo(t)
	now.addPulumi(t)
	now.addCommands(t)
	now.addKeys(t, "matrix")
	now.addKeys(t, "hosts")
	if *record != "" {
		text := strings.Join(slices.Sorted(maps.Keys(now)), "\n") + "\n"
		must(t, os.WriteFile(filepath.Join("testdata", *record+".txt"), []byte(text), 0o644))
	}

	releases, err := filepath.Glob("testdata/*.txt")
	if len(releases) == 0 {
		t.Fatal("testdata lists no release", err)
	}
	for _, release := range releases {
		text, err := os.ReadFile(release)
		must(t, err)
		for line := range strings.Lines(string(text)) {
			if line = strings.TrimSpace(line); !now[line] {
				t.Errorf("removed or changed since %s: %s", strings.TrimSuffix(filepath.Base(release), ".txt"), line)
			}
		}
	}
}

var (
	commandLine = regexp.MustCompile(`(?m)^  ([a-z][a-z-]*)  `)
	// The groups are the short form, the long form and the start of a value.
	flagLine = regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?(--[a-z-]+)(=| [A-Z])?`)
	variable = regexp.MustCompile(`\(\$(\w+)\)`)
)

// addCommands reads the commands and flags from the programs' help.
func (p promises) addCommands(t *testing.T) {
	help := func(program string, args ...string) string {
		cmd := exec.CommandContext(t.Context(), "go", slices.Concat([]string{"run", program}, args, []string{"--help"})...)
		cmd.Dir, cmd.Stderr = *checkout, t.Output()
		out, err := cmd.Output()
		must(t, err)
		return string(out)
	}
	addFlags := func(command, help string) {
		p.add("command", command)
		for _, m := range flagLine.FindAllStringSubmatch(help, -1) {
			for _, name := range m[1:3] {
				if name != "" && m[3] != "" {
					p.add("command", command, name, "VALUE")
				} else if name != "" {
					p.add("command", command, name)
				}
			}
		}
		for _, m := range variable.FindAllStringSubmatch(help, -1) {
			p.add("command", command, "$"+m[1])
		}
	}
	for _, m := range commandLine.FindAllStringSubmatch(help("./runner"), -1) {
		addFlags("runner "+m[1], help("./runner", m[1]))
	}
	addFlags("analysis", help("./analysis"))
}

// schema is the part of a JSON Schema that names keys and values.
type schema struct {
	Ref                         string `json:"$ref"`
	Const                       any
	Enum                        []any
	AnyOf, OneOf, AllOf         []*schema
	Items, AdditionalProperties *schema
	Properties, Definitions     map[string]*schema
}

func (s *schema) UnmarshalJSON(data []byte) error {
	if data[0] != '{' { // true or false
		return nil
	}
	type plain schema
	return json.Unmarshal(data, (*plain)(s))
}

// addKeys reads a YAML file's keys and keywords from its schema, which package
// schematest keeps in step with the parser. A list has the path of its items.
func (p promises) addKeys(t *testing.T, file string) {
	data, err := os.ReadFile(filepath.Join(*checkout, "docs", file+".schema.json"))
	must(t, err)
	var root schema
	must(t, json.Unmarshal(data, &root))

	var walk func(path string, s *schema, above []*schema)
	walk = func(path string, s *schema, above []*schema) {
		if s == nil || slices.Contains(above, s) {
			return
		}
		above = append(above, s)
		if name, ok := strings.CutPrefix(s.Ref, "#/definitions/"); ok {
			name, key, inside := strings.Cut(name, "/properties/")
			target := root.Definitions[name]
			if inside {
				target = target.Properties[key]
			}
			walk(path, target, above)
		}
		for _, value := range append(s.Enum, s.Const) {
			if word, ok := value.(string); ok {
				p.add(file, path, "=", word)
			}
		}
		for _, form := range slices.Concat(s.AnyOf, s.OneOf, s.AllOf, []*schema{s.Items}) {
			walk(path, form, above)
		}
		walk(path+".*", s.AdditionalProperties, above)
		for key, value := range s.Properties {
			p.add(file, path+"."+key)
			walk(path+"."+key, value, above)
		}
	}
	walk("", &root, nil)
}
