package twin

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// Lay copies a folder over the twin's root. Each file arrives by a rename, and
// belongs to root. A folder that exists, or a link to one such as /lib, stays as it is.
func Lay(folder string) error {
	if !Inside() {
		return errOutside
	}
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	return copier{}.copy(root, "/")
}

// A copier copies folders, files and links. It follows no link of the source.
type copier struct {
	// skip are targets to leave out.
	skip []string
	// unreadable, if set, collects what may not be read. Otherwise that is an error.
	unreadable *[]string
}

func (c copier) copy(source *os.Root, target string) error {
	entries, err := fs.ReadDir(source.FS(), ".")
	if err != nil {
		return err
	}
	for _, entry := range entries {
		path := filepath.Join(target, entry.Name())
		if slices.Contains(c.skip, path) {
			continue
		}
		if err := c.copyEntry(source, entry.Name(), path); errors.Is(err, fs.ErrPermission) && c.unreadable != nil {
			*c.unreadable = append(*c.unreadable, path)
		} else if err != nil {
			return err
		}
	}
	return nil
}

func (c copier) copyEntry(source *os.Root, name, target string) error {
	info, err := source.Lstat(name)
	if err != nil {
		return err
	}
	if existing, err := os.Lstat(target); err == nil && existing.IsDir() && !info.IsDir() {
		return fmt.Errorf("%s is a folder, and cannot be replaced by a file or link", target)
	}
	switch info.Mode().Type() {
	case fs.ModeDir:
		if existing, err := os.Stat(target); err != nil || !existing.IsDir() {
			if err := errors.Join(os.RemoveAll(target), os.Mkdir(target, 0o700), os.Chmod(target, info.Mode())); err != nil {
				return err
			}
		}
		folder, err := source.OpenRoot(name)
		if err != nil {
			return err
		}
		defer folder.Close()
		return c.copy(folder, target)
	case fs.ModeSymlink:
		link, err := source.Readlink(name)
		if err != nil {
			return err
		}
		return replace(target, func(path string) error { return os.Symlink(link, path) })
	case 0:
		file, err := source.Open(name)
		if err != nil {
			return fmt.Errorf("read %s: %w", filepath.Join(source.Name(), name), errors.Unwrap(err))
		}
		defer file.Close()
		return writeFile(target, file, info.Mode(), info.ModTime())
	}
	return nil // A twin takes no socket, pipe or device.
}

// replace has create make a file beside target, and renames it.
func replace(target string, create func(path string) error) error {
	path := filepath.Join(filepath.Dir(target), ".pqlab-"+rand.Text())
	err := os.MkdirAll(filepath.Dir(target), 0o755)
	if err == nil {
		err = create(path)
	}
	if err == nil {
		err = os.Rename(path, target)
	}
	if err != nil {
		_ = os.Remove(path)
		return fmt.Errorf("write %s: %w", target, err)
	}
	return nil
}

func writeFile(target string, content io.Reader, mode fs.FileMode, modified time.Time) error {
	return replace(target, func(path string) error {
		file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return err
		}
		_, err = io.Copy(file, content)
		return errors.Join(err, file.Chmod(mode), file.Close(), os.Chtimes(path, modified, modified))
	})
}

func writeText(target, text string) error {
	return writeFile(target, strings.NewReader(text), 0o644, time.Now())
}

func copyFile(source, target string) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", source)
	}
	file, err := os.Open(source)
	if err != nil {
		return err
	}
	defer file.Close()
	return writeFile(target, file, info.Mode(), info.ModTime())
}
