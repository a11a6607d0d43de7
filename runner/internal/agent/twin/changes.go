package twin

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"github.com/pqlab/pqlab/results"
)

// File is the state of a regular file or a symbolic link. It is zero if there is neither.
type File struct {
	SHA256, Link string
	Mode         fs.FileMode
}

// Change is a file that differs from what it was. Its path has no link in it, but for the last name.
type Change struct {
	Path          string
	Before, After File
}

// Snapshot is the state of the twin's files at one time.
type Snapshot struct{ files map[string]Change }

// unwatched are folders whose files are no part of a change.
var unwatched = []string{"/dev", "/proc", "/run", "/sys", "/tmp", "/var/log", "/var/tmp"}

// Mark takes a snapshot. Of an overlaid root it reads only what the twin has written.
func Mark() (*Snapshot, error) {
	s, err := readSettings()
	if err != nil {
		return nil, err
	}
	w := walker{overlays: s.Overlays, files: map[string]Change{}}
	if len(s.Overlays) == 0 {
		err = w.walk("/", "/", "", "")
	}
	for i, point := range s.Overlays {
		if layer := filepath.Join(layersDir, strconv.Itoa(i)); !slices.ContainsFunc(unwatched, func(dir string) bool { return beneath(dir, point) }) {
			err = errors.Join(err, w.walk(point, point, layer+"/lower", layer+"/upper"))
		}
	}
	return &Snapshot{w.files}, err
}

func beneath(dir, path string) bool {
	rest, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(rest)
}

// Changes lists, by path, the files and links that have changed since the snapshot.
func (s *Snapshot) Changes() ([]Change, error) {
	now, err := Mark()
	if err != nil {
		return nil, err
	}
	for path, then := range s.files {
		now.files[path] = Change{Path: path, Before: then.After, After: now.files[path].After}
	}
	var changes []Change
	for _, path := range slices.Sorted(maps.Keys(now.files)) {
		if change := now.files[path]; change.Before != change.After {
			changes = append(changes, change)
		}
	}
	return changes, nil
}

// A walker finds the files that may differ from the root that the twin was made of.
type walker struct {
	overlays []string
	files    map[string]Change
}

// walk takes one folder as the twin sees it, as the root has it, and as the twin
// has written it. Each of the three is "" where there is no such folder.
func (w walker) walk(path, seen, lower, upper string) error {
	const inSeen, inLower, inUpper = 1, 2, 4
	where := map[string]int{}
	for bit, dir := range map[int]string{inSeen: seen, inLower: lower, inUpper: upper} {
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, entry := range entries {
			where[entry.Name()] |= bit
		}
	}
	for name, bits := range where {
		child := filepath.Join(path, name)
		if bits == inSeen|inLower || slices.Contains(unwatched, child) || slices.Contains(w.overlays, child) {
			continue
		}
		before, err1 := readState(lower, name)
		after, err2 := readState(seen, name)
		if err := errors.Join(err1, err2); err != nil {
			return err
		}
		if before != (File{}) || after != (File{}) {
			w.files[child] = Change{Path: child, Before: before, After: after}
		}
		if err := w.walk(child, subfolder(seen, name), subfolder(lower, name), subfolder(upper, name)); err != nil {
			return err
		}
	}
	return nil
}

func subfolder(dir, name string) string {
	path := filepath.Join(dir, name)
	if info, err := os.Lstat(path); dir == "" || err != nil || !info.IsDir() {
		return ""
	}
	return path
}

func readState(dir, name string) (File, error) {
	path := filepath.Join(dir, name)
	info, err := os.Lstat(path)
	switch {
	case dir == "" || errors.Is(err, fs.ErrNotExist):
		return File{}, nil
	case err != nil:
		return File{}, err
	case info.Mode().Type() == fs.ModeSymlink:
		link, err := os.Readlink(path)
		return File{Link: link, Mode: info.Mode()}, err
	case !info.Mode().IsRegular():
		return File{}, nil
	}
	file, err := results.HashFile(path)
	return File{SHA256: file.SHA256, Mode: info.Mode()}, err
}
