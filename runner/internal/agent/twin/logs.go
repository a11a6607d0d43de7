package twin

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// Empty replaces those of the paths that are regular files with empty ones. It
// is for logs: to append to a file, an overlay first copies all of it to memory.
func Empty(paths ...string) error {
	if !Inside() {
		return errOutside
	}
	for _, path := range paths {
		path, _ := filepath.EvalSymlinks(path)
		info, err := os.Lstat(path)
		if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
			continue
		}
		owner := info.Sys().(*syscall.Stat_t)
		if err := writeFile(path, strings.NewReader(""), info.Mode(), info.ModTime()); err != nil {
			return err
		}
		if err := os.Chown(path, int(owner.Uid), int(owner.Gid)); err != nil {
			return err
		}
	}
	return nil
}

func emptyLargeLogs() error {
	const large = 1 << 20
	return filepath.WalkDir("/var/log/", func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return nil // A live host rotates its logs.
		}
		if info, err := entry.Info(); err == nil && info.Mode().IsRegular() && info.Size() > large {
			return Empty(path)
		}
		return nil
	})
}
