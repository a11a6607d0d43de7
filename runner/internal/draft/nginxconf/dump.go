package nginxconf

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// maxDirectives bounds a config with its includes written out.
const maxDirectives = 2_000_000

// header takes only a path, since a person's comment may begin with the same words.
var header = regexp.MustCompile(`(?m)^[ \t]*# configuration file ((?:[/\\.]|[A-Za-z]:).+|\S+):[ \t]*$`)

// Config is a configuration with each include replaced by what it names.
type Config struct {
	Main Block
	// Unread holds the includes whose files are not in the text.
	Unread Block
	// Stray has the first line of each file of a dump that nothing includes. nginx
	// prints no such file, so the dump has lost its start, or a comment passed for a heading.
	Stray []Place
}

// IsDump reports whether text has the output of nginx -T.
func IsDump(text string) bool { return header.MatchString(text) }

// Parse reads a dump, whatever stands before its first file, or else one file
// of the given name. Lines end in LF. The error is an *Error.
func Parse(name, text string) (Config, error) {
	d := dump{texts: map[string]string{}, parsed: map[string]Block{}, globs: map[string][]string{}}
	headers := headersOf(text)
	for i, at := range headers {
		end := len(text)
		if i+1 < len(headers) {
			end = headers[i+1][0]
		}
		file := cleanPath(text[at[2]:at[3]])
		if _, seen := d.texts[file]; !seen {
			d.texts[file], d.names = strings.TrimPrefix(text[at[1]:end], "\n"), append(d.names, file)
		}
	}
	var main Block
	var err error
	if len(d.names) > 0 {
		name = d.names[0]
		d.prefix = path.Dir(name)
		slices.Sort(d.names)
		main, err = d.file(name)
	} else {
		main, err = parseFile(name, text)
	}
	if err == nil {
		main, err = d.expand(main, 0)
	}
	config := Config{Main: main, Unread: d.unread}
	for _, file := range d.names {
		if _, read := d.parsed[file]; !read {
			config.Stray = append(config.Stray, Place{file, 1})
		}
	}
	return config, err
}

// headersOf finds each file's heading. A file that was once copied out of a dump
// may have its own as a first line.
func headersOf(text string) (headers [][]int) {
	for _, at := range header.FindAllStringSubmatchIndex(text, -1) {
		if len(headers) > 0 {
			last := headers[len(headers)-1]
			if text[last[2]:last[3]] == text[at[2]:at[3]] && strings.TrimSpace(text[last[1]:at[0]]) == "" {
				continue
			}
		}
		headers = append(headers, at)
	}
	return headers
}

func parseFile(name, text string) (Block, error) {
	return (&lexer{file: name, rest: text, line: 1}).block(nil, 0)
}

func cleanPath(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

// dump is the files of nginx -T. For a plain config it has none.
type dump struct {
	names []string
	// prefix is the main file's folder, where relative includes start.
	prefix string
	texts  map[string]string
	parsed map[string]Block
	globs  map[string][]string
	unread Block
	count  int
}

func (d *dump) file(name string) (block Block, err error) {
	block, done := d.parsed[name]
	if !done {
		block, err = parseFile(name, d.texts[name])
		d.parsed[name] = block
	}
	return block, err
}

func (d *dump) expand(block Block, depth int) (Block, error) {
	var expanded Block
	for _, directive := range block {
		if d.count++; depth > 2*maxDepth || d.count > maxDirectives {
			return nil, &Error{directive.Place, "files include each other without end, or too often"}
		}
		if directive.Name == "include" {
			included, err := d.include(directive, depth)
			if err != nil {
				return nil, err
			}
			expanded = append(expanded, included...)
			continue
		}
		inner, err := d.expand(directive.Block, depth+1)
		if err != nil {
			return nil, err
		}
		expanded = append(expanded, &Directive{directive.Place, directive.Name, directive.Args, inner})
	}
	return expanded, nil
}

func (d *dump) include(directive *Directive, depth int) (Block, error) {
	names, known := d.match(directive.Arg(0))
	if !known {
		d.unread = append(d.unread, directive)
	}
	var included Block
	for _, name := range names {
		d.count++
		block, err := d.file(name)
		if err == nil {
			block, err = d.expand(block, depth+1)
		}
		if err != nil {
			return nil, err
		}
		included = append(included, block...)
	}
	return included, nil
}

// match gives the files that an include names, in nginx's order. A dump has
// every file that nginx read, so a pattern that matches none is known to be empty.
func (d *dump) match(pattern string) (names []string, known bool) {
	if pattern = cleanPath(pattern); !path.IsAbs(pattern) && !strings.Contains(pattern, ":/") {
		pattern = path.Join(d.prefix, pattern)
	}
	if !strings.ContainsAny(pattern, "*?[") {
		if _, known = d.texts[pattern]; known {
			names = []string{pattern}
		}
		return names, known
	}
	names, done := d.globs[pattern]
	if !done {
		for _, name := range d.names {
			if matches, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name); matches {
				names = append(names, name)
			}
		}
		d.globs[pattern] = names
	}
	return names, len(d.names) > 0
}
