package nginxconf

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Files is a config as it is on disk.
type Files struct {
	Main Block
	// Text has each file by the name that its directives give.
	Text map[string]string
}

// Load reads a main file, given by its absolute path, and all that it includes.
func Load(name string) (Files, error) {
	d := dump{files: map[string]*file{}, globs: map[string][]string{}, prefix: filepath.Dir(name), onDisk: true}
	if err := d.load(name); err != nil {
		return Files{}, err
	}
	if err := d.read(d.files[name], 0); err != nil {
		return Files{}, err
	}
	files := Files{Main: d.files[name].block, Text: map[string]string{}}
	for name, f := range d.files {
		files.Text[name] = f.text
	}
	return files, nil
}

func (d *dump) load(name string) error {
	if d.files[name] != nil {
		return nil
	}
	if len(d.files) >= maxFiles {
		return overLimit(maxFiles, "files", fewerSites)
	}
	if info, err := os.Stat(name); err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) != 0 {
		return fmt.Errorf("%s is not a regular file", name)
	}
	text, err := os.ReadFile(name)
	if err == nil {
		d.files[name] = &file{name: name, text: string(text)}
	}
	return err
}

// open loads the files that an include names, and lists them in nginx's order.
func (d *dump) open(include *Directive) ([]string, error) {
	pattern := include.Arg(0)
	if !filepath.IsAbs(pattern) {
		// Join would take a .. out of the path, though a link may stand before it.
		pattern = d.prefix + "/" + pattern
	}
	names, done := d.globs[pattern]
	if done {
		return names, nil
	}
	if names = []string{pattern}; strings.ContainsAny(include.Arg(0), "*?[") {
		names = glob(pattern)
	}
	for _, name := range names {
		if err := d.load(name); err != nil {
			return nil, fmt.Errorf("%s:%d: cannot include: %w", include.File, include.Line, err)
		}
	}
	d.globs[pattern] = names
	return names, nil
}

// glob is that of the C library, in which no wildcard matches a leading dot.
func glob(pattern string) []string {
	names, _ := filepath.Glob(strings.ReplaceAll(pattern, "[!", "[^"))
	wanted := strings.Split(filepath.Clean(pattern), "/")
	names = slices.DeleteFunc(names, func(name string) bool {
		for i, part := range strings.Split(filepath.Clean(name), "/") {
			if i < len(wanted) && strings.HasPrefix(part, ".") && !strings.HasPrefix(wanted[i], ".") {
				return true
			}
		}
		return false
	})
	slices.SortFunc(names, cmp.Compare)
	return names
}

// Span is a range of bytes in a file.
type Span struct{ Start, End int }

// Spans locates a directive's arguments, without their quotes, and then the ; or { that ends them.
func (f Files) Spans(d *Directive) (args []Span, end int) {
	text, start := f.Text[d.File], d.start
	if start > 0 && strings.IndexByte(`"'`, text[start-1]) >= 0 {
		start--
	}
	l := lexer{rest: text[start:], offset: start}
	// The text has been read once, so it has no mistakes.
	_, _ = l.next()
	for {
		t, _ := l.next()
		if t.sign != 0 {
			return args, t.start
		}
		args = append(args, Span{t.start, t.start + len(t.word)})
	}
}
