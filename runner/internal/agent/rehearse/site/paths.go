package site

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
)

// realPath resolves links, also in the folders of a file that does not exist.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	if folder := filepath.Dir(path); folder != path {
		return filepath.Join(realPath(folder), filepath.Base(path))
	}
	return path
}

// under makes a path absolute.
func under(folder, path string) string {
	if path == "" || filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(cmp.Or(folder, "/"), path)
}

// readable opens a file, and reads none of it.
func readable(path string) bool {
	if info, err := os.Stat(path); err != nil || info.Mode()&fs.ModeNamedPipe != 0 {
		return false
	}
	file, err := os.Open(path)
	return err == nil && file.Close() == nil
}

func isProgram(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular() && info.Mode()&0o111 != 0
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
