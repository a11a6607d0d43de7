package scenarios

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/pqlab/pqlab/scenarios/yamlfile"
)

//go:embed quick.yaml precise.yaml full.yaml
var builtinFiles embed.FS

// Builtins lists the names of the built-in matrices, shortest study first.
func Builtins() []string { return []string{"quick", "precise", "full"} }

// Load reads the built-in matrix of that name, or else the file. A file named
// like a built-in matrix is reached as ./NAME.
func Load(nameOrFile string) (*Matrix, error) {
	filename, read := nameOrFile, yamlfile.Read
	if slices.Contains(Builtins(), nameOrFile) {
		filename, read = nameOrFile+".yaml", builtinFiles.ReadFile
	}
	data, err := read(filename)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("matrix %q is neither a file nor built in (%s)", nameOrFile, yamlfile.Hint(nameOrFile, Builtins()))
	case err != nil:
		return nil, fmt.Errorf("cannot read the matrix: %w (give a readable YAML file)", err)
	}
	return Parse(filename, data)
}
