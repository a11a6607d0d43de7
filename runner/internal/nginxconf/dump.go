package nginxconf

import (
	"path"
	"regexp"
	"slices"
	"strings"
)

// header takes only a path, since a person's comment may begin with the same words.
var header = regexp.MustCompile(`^[ \t]*# configuration file ((?:[/\\.]|[A-Za-z]:).+|\S+):[ \t]*\n?$`)

// Config is a configuration with each include replaced by what it names.
// The directives of a file are shared by all that include it.
type Config struct {
	Main Block
	// Dump says that the text is the output of nginx -T.
	Dump bool
	// Unread holds the includes whose files are not in the text.
	Unread Block
	// Stray has the first line of each file of a dump that nothing includes. nginx
	// prints no such file, so the dump has lost its start, or a comment passed for a heading.
	Stray []Place
}

// IsDump reports whether text has the output of nginx -T.
func IsDump(text string) bool {
	for line := range strings.Lines(text) {
		if headingOf(line) != "" {
			return true
		}
	}
	return false
}

// headingOf is the file that a line of a dump opens. It is empty for any other line.
func headingOf(line string) string {
	if strings.Contains(line, "# configuration file ") {
		if match := header.FindStringSubmatch(line); match != nil {
			return cleanPath(match[1])
		}
	}
	return ""
}

// Parse reads a dump, whatever stands before its first file, or else one file
// of the given name. Lines end in LF. The error for a mistake is an *Error, and
// that for a config beyond the limits is not.
func Parse(name, text string) (Config, error) {
	d := dump{files: map[string]*file{}, globs: map[string][]string{}}
	if err := d.split(text); err != nil {
		return Config{}, err
	}
	main := &file{name: name, text: text}
	if len(d.names) > 0 {
		main, d.prefix = d.files[d.names[0]], path.Dir(d.names[0])
		slices.Sort(d.names)
	}
	if err := d.read(main, 0); err != nil {
		return Config{}, err
	}
	config := Config{Main: main.block, Dump: len(d.names) > 0, Unread: d.unread}
	for _, name := range d.names {
		if !d.files[name].read {
			config.Stray = append(config.Stray, Place{name, 1})
		}
	}
	return config, nil
}

func cleanPath(name string) string { return path.Clean(strings.ReplaceAll(name, `\`, "/")) }

// dump is the files of nginx -T. For a plain config it has none.
type dump struct {
	names []string
	// prefix is the main file's folder, where relative includes start.
	prefix string
	files  map[string]*file
	index  *nameIndex
	globs  map[string][]string
	unread Block
	used   usage
	// onDisk says that files are read as they are included.
	onDisk bool
}

type file struct {
	name, text string
	// Once it is read, block has its includes written out, and size counts those directives.
	block         Block
	size          int
	reading, read bool
}

// split finds each file's text. Of two with one name, the first counts.
func (d *dump) split(text string) error {
	current, start, offset := &file{}, 0, 0
	for line := range strings.Lines(text) {
		name := headingOf(line)
		offset += len(line)
		// A file that was once copied out of a dump may have its own heading as a first line.
		if name == "" || name == current.name && strings.TrimSpace(current.text) == "" {
			current.text = text[start:offset]
			continue
		}
		if current, start = (&file{name: name}), offset; d.files[name] == nil {
			d.files[name], d.names = current, append(d.names, name)
		}
		if len(d.names) > maxFiles {
			return overLimit(maxFiles, "files", fewerSites)
		}
	}
	return nil
}

func (d *dump) read(f *file, depth int) (err error) {
	if f.read {
		return d.count(f.size)
	}
	before := d.used.expanded
	f.reading = true
	if f.block, err = (&lexer{file: f.name, rest: f.text, line: 1, used: &d.used, onDisk: d.onDisk}).block(nil, 0); err == nil {
		f.block, err = d.expand(f.block, depth)
	}
	f.size, f.reading, f.read = d.used.expanded-before, false, true
	return err
}

func (d *dump) count(directives int) error {
	if d.used.expanded += directives; d.used.expanded > maxExpanded {
		return overLimit(maxExpanded, "directives once its includes are written out", fewerSites)
	}
	return nil
}

func (d *dump) expand(block Block, depth int) (expanded Block, err error) {
	if err := d.count(len(block)); err != nil {
		return nil, err
	}
	for _, directive := range block {
		if directive.Name == "include" {
			expanded, err = d.include(expanded, directive, depth)
		} else {
			directive.Block, err = d.expand(directive.Block, depth+1)
			expanded = append(expanded, directive)
		}
		if err != nil {
			return nil, err
		}
	}
	return expanded, nil
}

// include appends what a directive names to a block.
func (d *dump) include(to Block, directive *Directive, depth int) (Block, error) {
	var names []string
	if d.onDisk {
		var err error
		if names, err = d.open(directive); err != nil {
			return nil, err
		}
	} else if matched, known := d.match(directive.Arg(0)); known {
		names = matched
	} else {
		d.unread = append(d.unread, directive)
	}
	if d.used.matches += len(names); d.used.matches > maxMatches {
		return nil, overLimit(maxMatches, "names to hold against its include patterns", fewerSites)
	}
	for _, name := range names {
		f := d.files[name]
		if f.reading || depth > 2*maxDepth {
			return nil, &Error{directive.Place, "files include each other without end, or too deeply"}
		}
		if err := d.read(f, depth+1); err != nil {
			return nil, err
		}
		to = append(to, f.block...)
	}
	return to, nil
}

// match gives the files that an include names, in nginx's order. A dump has
// every file that nginx read, so a pattern that matches none is known to be empty.
func (d *dump) match(pattern string) (names []string, known bool) {
	if pattern = cleanPath(pattern); !path.IsAbs(pattern) && !strings.Contains(pattern, ":/") {
		pattern = path.Join(d.prefix, pattern)
	}
	if !strings.ContainsAny(pattern, "*?[") {
		if known = d.files[pattern] != nil; known {
			names = []string{pattern}
		}
		return names, known
	}
	names, done := d.globs[pattern]
	if !done {
		if d.index == nil {
			d.index = newNameIndex(d.names)
		}
		var tried int
		names, tried = d.index.glob(pattern)
		d.globs[pattern], d.used.matches = names, d.used.matches+tried
	}
	return names, len(d.names) > 0
}
