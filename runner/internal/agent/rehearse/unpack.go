package rehearse

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

// Unpack checks the inputs that the runner has put in sources under their hashes, and
// gives a [Request] its Paths. Folders are unpacked beneath dir.
func Unpack(t *scenarios.Twin, sources, dir string) (map[string]string, error) {
	paths := map[string]string{}
	for _, input := range t.Inputs() {
		if paths[input.SHA256] != "" {
			continue
		}
		path := filepath.Join(sources, input.SHA256)
		sent, err := results.HashFile(path)
		switch {
		case err != nil:
		case sent.SHA256 != input.SHA256:
			return nil, InputError(input.Name + " has changed since pqlab started; repeat the command once it is complete")
		case input.Kind == scenarios.InputFolder:
			archive := path
			path = filepath.Join(dir, input.SHA256)
			err = unpackFolder(archive, path)
		case input.Kind == scenarios.InputBinary:
			err = os.Chmod(path, 0o755)
		default:
			// In a twin, apt reads packages as a user of its own. Outside, the folder is private.
			err = os.Chmod(path, 0o644)
		}
		if err != nil {
			return nil, fmt.Errorf("unpack %s: %w", input.Name, err)
		}
		paths[input.SHA256] = path
	}
	return paths, nil
}

func unpackFolder(archive, dir string) error {
	file, err := os.Open(archive)
	if err != nil {
		return err
	}
	defer file.Close()
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	for entries := tar.NewReader(file); ; {
		header, err := entries.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			err = unpackEntry(root, header, entries)
		}
		if err != nil {
			return err
		}
	}
}

// unpackEntry keeps the entry's mode whatever the umask, but leaves a folder open to its owner, who must remove it.
func unpackEntry(root *os.Root, header *tar.Header, content io.Reader) error {
	mode := fs.FileMode(header.Mode).Perm()
	switch header.Typeflag {
	case tar.TypeSymlink:
		return root.Symlink(header.Linkname, header.Name)
	case tar.TypeDir:
		return errors.Join(root.Mkdir(header.Name, 0o700), root.Chmod(header.Name, mode|0o700))
	}
	file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Chmod(mode), file.Close())
}
