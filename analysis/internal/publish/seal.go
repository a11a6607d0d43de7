package publish

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/pqlab/pqlab/results"
)

// MostBytes is the size of the largest file in an export.
const MostBytes = 50_000_000

const (
	sumsFile       = "SHA256SUMS"
	attributesFile = ".gitattributes"
)

// Seal splits the files in dir that have over most bytes, and lists every file in SHA256SUMS.
// It may be called again, once there are more files.
func Seal(dir string, most int64) error {
	// A checkout that converted line endings would change the hashes.
	if err := results.WriteFile(filepath.Join(dir, attributesFile), []byte("* -text\n")); err != nil {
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
		if err != nil || entry.IsDir() || name == sumsFile {
			return err
		}
		return visit(name)
	})
}
