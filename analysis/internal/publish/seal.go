package publish

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pqlab/pqlab/results"
)

// MostBytes is the size of the largest file in an export.
const MostBytes = 50_000_000

const sumsFile = "SHA256SUMS"

// Seal splits the files in dir that have over most bytes, and lists every file in SHA256SUMS.
func Seal(dir string, most int64) error {
	// A checkout that converted line endings would change the hashes.
	if err := results.WriteFile(filepath.Join(dir, ".gitattributes"), []byte("* -text\n")); err != nil {
		return err
	}
	if err := eachFile(dir, func(name string) error { return results.Split(filepath.Join(dir, name), most) }); err != nil {
		return err
	}
	var sums strings.Builder
	err := eachFile(dir, func(name string) error {
		file, err := results.HashFile(filepath.Join(dir, name))
		fmt.Fprintf(&sums, "%s  %s\n", file.SHA256, name)
		return err
	})
	if err != nil {
		return err
	}
	return results.WriteFile(filepath.Join(dir, sumsFile), []byte(sums.String()))
}

func eachFile(dir string, visit func(name string) error) error {
	return fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return visit(name)
	})
}

// Broken names the files that do not match dir's SHA256SUMS, if it has one.
func Broken(dir string) []string {
	sums, err := os.ReadFile(filepath.Join(dir, sumsFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return []string{err.Error()}
	}
	var problems []string
	for line := range strings.Lines(string(sums)) {
		want, name, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "  ")
		if !fs.ValidPath(name) {
			problems = append(problems, fmt.Sprintf("%s has a line that names no file in the folder: %.100q", sumsFile, line))
		} else if got, err := results.HashFile(filepath.Join(dir, name)); err != nil {
			problems = append(problems, err.Error())
		} else if got.SHA256 != want {
			problems = append(problems, fmt.Sprintf("%s does not match %s", name, sumsFile))
		}
	}
	return problems
}
