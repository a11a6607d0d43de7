// Package output renders every file that the analysis derives from a study.
package output

import (
	"encoding/json"
	"fmt"

	"github.com/pqlab/pqlab/analysis/internal/chart"
	"github.com/pqlab/pqlab/analysis/internal/gobench"
	"github.com/pqlab/pqlab/analysis/internal/layout"
	"github.com/pqlab/pqlab/analysis/internal/page"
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
	html, err := page.HTML(s, charts)
	if err != nil {
		return nil, err
	}
	var pictures []layout.Picture
	var drawn []File
	for _, c := range charts {
		path := "charts/" + c.Name
		pictures = append(pictures, layout.Picture{Title: c.Title, Text: c.Text, Key: c.Key, Path: path + ".svg"})
		drawn = append(drawn, File{path + ".svg", c.SVG}, File{path + ".png", c.PNG})
	}
	files := []File{
		{"summary.json", append(data, '\n')},
		{gobench.Name, gobench.File(s)},
		{"summary.md", []byte(layout.Markdown(s, pictures))},
		{"report.html", html},
		{"runbook.md", []byte(layout.Runbook(s))},
	}
	for _, t := range layout.Tables(s) {
		data, err := t.CSV()
		if err != nil {
			return nil, err
		}
		files = append(files, File{"tables/" + t.Name + ".csv", data})
	}
	return append(files, drawn...), nil
}
