// Package render writes a summary out: as the derived files of a results folder,
// and for a terminal.
package render

import (
	"encoding/json"
	"fmt"

	"github.com/pqlab/pqlab/analysis/internal/chart"
	"github.com/pqlab/pqlab/analysis/internal/summary"
)

// File is one derived file. Name is its path in the study's folder, with slashes.
type File struct {
	Name string
	Data []byte
}

// Files renders s. The same summary gives the same files in the same order.
func Files(s *summary.Summary) ([]File, error) {
	data, err := json.MarshalIndent(s, "", "  ")
	if err != nil {
		return nil, fmt.Errorf("encode summary.json: %w", err)
	}
	charts, err := chart.Draw(s)
	if err != nil {
		return nil, err
	}
	html, err := reportHTML(s, charts)
	if err != nil {
		return nil, err
	}
	var pictures []picture
	var drawn []File
	for _, c := range charts {
		path := "charts/" + c.Name
		pictures = append(pictures, picture{Title: c.Title, Text: c.Text, Key: c.Key, Path: path + ".svg"})
		drawn = append(drawn, File{path + ".svg", c.SVG}, File{path + ".png", c.PNG})
	}
	files := []File{
		{"summary.json", append(data, '\n')},
		{"bench.txt", benchFile(s)},
		{"summary.md", []byte(summaryMarkdown(s, pictures))},
		{"report.html", html},
		{"runbook.md", []byte(runbookMarkdown(s))},
	}
	files = append(files, twinFiles(s)...)
	for _, t := range allTables(s) {
		data, err := t.CSV()
		if err != nil {
			return nil, err
		}
		files = append(files, File{"tables/" + t.Name + ".csv", data})
	}
	return append(files, drawn...), nil
}
