// Package table writes rows of cells as CSV, as Markdown and for a terminal.
// Text from users and servers stays text in all three.
package table

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"strconv"
	"strings"
	"unicode"

	"github.com/mattn/go-runewidth"
)

// Table is a list of rows under named columns.
type Table struct {
	// Name is the CSV file's name, without its extension.
	Name, Title string
	// Note says how to read the table.
	Note    string
	Columns []Column
	Rows    [][]Cell
}

// Column is one column. Key heads it in CSV and Label for people. A column
// with no Label is in CSV only, and one with no Key is for people only.
type Column struct {
	Key, Label string
}

// Cell is one value, exact for CSV and rounded for people.
type Cell struct {
	exact, shown string
	number       bool
}

// Text is a cell of text.
func Text[S ~string](s S) Cell { return Cell{exact: string(s), shown: string(s)} }

// Flag is a cell that people read as yes or no.
func Flag(b bool) Cell {
	if b {
		return Cell{exact: "true", shown: "yes"}
	}
	return Cell{exact: "false", shown: "no"}
}

// Number is a cell that people see as show gives it. It is blank if x is nil.
func Number(x *float64, show func(float64) string) Cell {
	if x == nil {
		return Cell{shown: "-", number: true}
	}
	return Cell{exact: strconv.FormatFloat(*x, 'f', -1, 64), shown: show(*x), number: true}
}

// Field is a column with the way to fill it from an item.
type Field[T any] struct {
	Column
	Value func(T) Cell
}

// Of is a Field.
func Of[T any](key, label string, value func(T) Cell) Field[T] {
	return Field[T]{Column{key, label}, value}
}

// Fill gives t a column for each field and a row for each item.
func Fill[T any](t Table, items []T, fields ...Field[T]) Table {
	for _, f := range fields {
		t.Columns = append(t.Columns, f.Column)
	}
	for _, item := range items {
		row := make([]Cell, len(fields))
		for i, f := range fields {
			row[i] = f.Value(item)
		}
		t.Rows = append(t.Rows, row)
	}
	return t
}

// CSV is the table with a header line. Text that a spreadsheet would take for
// a formula gets a leading apostrophe.
func (t Table) CSV() ([]byte, error) {
	records := make([][]string, 1+len(t.Rows))
	for i, column := range t.Columns {
		if column.Key == "" {
			continue
		}
		records[0] = append(records[0], column.Key)
		for n, row := range t.Rows {
			text := Plain(row[i].exact)
			if !row[i].number && strings.IndexAny(strings.TrimSpace(text), "=+-@") == 0 {
				text = "'" + text
			}
			records[n+1] = append(records[n+1], text)
		}
	}
	var out bytes.Buffer
	if err := csv.NewWriter(&out).WriteAll(records); err != nil {
		return nil, fmt.Errorf("table %s: %w", t.Name, err)
	}
	return out.Bytes(), nil
}

// Markdown is the table as a section.
func (t Table) Markdown() string {
	lines := t.pad(Escape)
	rule := make([]string, len(lines.right))
	for i, right := range lines.right {
		rule[i] = "---"
		if right {
			rule[i] = "--:"
		}
	}
	var out strings.Builder
	fmt.Fprintf(&out, "## %s\n\n", Escape(t.Title))
	for i, cells := range lines.cells {
		fmt.Fprintf(&out, "| %s |\n", strings.Join(cells, " | "))
		if i == 0 {
			fmt.Fprintf(&out, "| %s |\n", strings.Join(rule, " | "))
		}
	}
	if t.Note != "" {
		fmt.Fprintf(&out, "\n%s\n", Escape(t.Note))
	}
	return out.String()
}

// Terminal is the table in aligned columns, without its note.
func (t Table) Terminal() string {
	var out strings.Builder
	out.WriteString(Plain(t.Title) + "\n")
	for _, cells := range t.pad(Plain).cells {
		out.WriteString(strings.TrimRight("  "+strings.Join(cells, "  "), " ") + "\n")
	}
	return out.String()
}

// Shown is a cell or a column's label as people see it.
type Shown struct {
	Text string
	// Number is set in a column that is aligned to the right.
	Number bool
}

// Shown gives the header and then the rows, for a page to mark up and escape.
func (t Table) Shown() [][]Shown {
	p := t.pad(Plain)
	rows := make([][]Shown, len(p.cells))
	for n, cells := range p.cells {
		for i, text := range cells {
			rows[n] = append(rows[n], Shown{strings.TrimSpace(text), p.right[i]})
		}
	}
	return rows
}

// padded holds the header and rows that people see, and which columns are
// aligned to the right.
type padded struct {
	cells [][]string
	right []bool
}

func (t Table) pad(clean func(string) string) padded {
	// The default widths depend on the locale, and output must not.
	widths := runewidth.Condition{}
	p := padded{cells: make([][]string, 1+len(t.Rows))}
	for i, column := range t.Columns {
		if column.Label == "" {
			continue
		}
		texts, right := []string{clean(column.Label)}, false
		width := widths.StringWidth(texts[0])
		for _, row := range t.Rows {
			text := clean(row[i].shown)
			texts, width, right = append(texts, text), max(width, widths.StringWidth(text)), right || row[i].number
		}
		fill := widths.FillRight
		if right {
			fill = widths.FillLeft
		}
		for n, text := range texts {
			p.cells[n] = append(p.cells[n], fill(text, width))
		}
		p.right = append(p.right, right)
	}
	return p
}

// Plain makes text one line that cannot steer a terminal.
func Plain(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text)
}

// Escape makes text one line that Markdown shows as it is, provided that it
// does not begin a line.
func Escape(text string) string {
	var out strings.Builder
	for _, r := range Plain(text) {
		if strings.ContainsRune("\\`*_[]<>|&~#$", r) {
			out.WriteByte('\\')
		}
		out.WriteRune(r)
	}
	return out.String()
}
