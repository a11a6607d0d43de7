// Package output renders every file that the analysis derives from a study.
package output

import (
	"encoding/json"
	"fmt"

	"github.com/pqlab/pqlab/analysis/internal/gobench"
	"github.com/pqlab/pqlab/analysis/internal/layout"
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
	files := []File{
		{"summary.json", append(data, '\n')},
		{gobench.Name, gobench.File(s)},
		{"summary.md", []byte(layout.Markdown(s))},
	}
	for _, t := range layout.Tables(s) {
		data, err := t.CSV()
		if err != nil {
			return nil, err
		}
		files = append(files, File{"tables/" + t.Name + ".csv", data})
	}
	return files, nil
}
