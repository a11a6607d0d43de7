package local

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"syscall"

	"github.com/pqlab/pqlab/infra/lab"
)

const loopback = "127.0.0.1"

// Start brings up the local lab in pqlab's cache folder dir. The lab lives
// until Close, not until ctx ends, so that an interrupted study can still clean up
// its hosts. If another runner has locked it, the error is an *InUseError.
func Start(ctx context.Context, dir string) (*Lab, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	l := &Lab{Lab: lab.Lab{Name: "local"}}
	if err := l.start(dir); err != nil {
		_ = l.Close()
		return nil, fmt.Errorf("local lab: %w", err)
	}
	return l, nil
}

func (l *Lab) start(dir string) error {
	cache, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	root := filepath.Join(cache, "lab")
	if err := makePrivate(root); err != nil {
		return err
	}
	if err := l.acquire(root); err != nil {
		return err
	}

	cpus, err := allowedCPUs()
	if err != nil {
		return err
	}
	shares := splitCPUs(os.DirFS("/"), cpus)
	l.Warnings = shares.warnings

	forking := new(sync.Mutex)
	host := func(name string, cpus []int) (lab.Host, error) {
		home := filepath.Join(root, name)
		if err := makePrivate(home); err != nil {
			return lab.Host{}, err
		}
		s, login, err := listen(home, forking)
		if err != nil {
			return lab.Host{}, err
		}
		l.closers = append(l.closers, s)
		return lab.Host{SSH: login, Address: loopback, Dir: home, Cache: cache, CPUs: cpus}, nil
	}
	if l.Target, err = host("target", shares.target); err != nil {
		return err
	}
	l.Load, err = host("load", shares.load)
	return err
}

// makePrivate makes a folder that only this user can enter. Programs are run
// from it, so one that another user owns is refused.
func makePrivate(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return fmt.Errorf("%w; pqlab needs a cache folder that it can write to", err)
	}
	info, err := os.Stat(dir)
	if err != nil {
		return err
	}
	if stat, ok := info.Sys().(*syscall.Stat_t); ok && int(stat.Uid) != os.Geteuid() {
		return fmt.Errorf("%s belongs to another user (uid %d); run as that user, remove it, or use another cache folder", dir, stat.Uid)
	}
	return os.Chmod(dir, 0o700)
}
