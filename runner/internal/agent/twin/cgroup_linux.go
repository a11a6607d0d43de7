package twin

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/moby/sys/mountinfo"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

// A twin's cgroup is named for its keeper's process ID. It lies beneath the
// owner's, so the owner's limits hold for the twin too.
const cgroupPrefix = "pqlab-twin-"

// ownCgroup returns the folder of this process in the version 2 hierarchy.
func ownCgroup() (string, error) {
	self, err := procfs.Self()
	if err != nil {
		return "", err
	}
	groups, err := self.Cgroups()
	if err != nil {
		return "", err
	}
	mounts, err := mountinfo.GetMounts(mountinfo.FSTypeFilter("cgroup2"))
	if err != nil {
		return "", err
	}
	for _, group := range groups {
		for _, mount := range mounts {
			if rest, err := filepath.Rel(mount.Root, group.Path); group.HierarchyID == 0 && err == nil && filepath.IsLocal(rest) {
				return filepath.Join(mount.Mountpoint, rest), nil
			}
		}
	}
	return "", errors.New("this host has no cgroup2 mount")
}

// makeCgroup moves a process to a new cgroup.
func makeCgroup(pid int) (string, error) {
	parent, err := ownCgroup()
	if err != nil {
		return "", err
	}
	dir := filepath.Join(parent, cgroupPrefix+strconv.Itoa(os.Getpid()))
	if err := os.Mkdir(dir, 0o755); errors.Is(err, fs.ErrPermission) {
		return "", errors.New("this user may not make a cgroup; use sudo, or `systemd-run --user --scope -p Delegate=yes`")
	} else if err != nil {
		return "", err
	}
	if err := os.WriteFile(filepath.Join(dir, "cgroup.procs"), []byte(strconv.Itoa(pid)), 0); err != nil {
		return "", errors.Join(err, removeCgroup(dir))
	}
	return dir, nil
}

// removeCgroup removes an empty cgroup, and those that systemd made in it.
func removeCgroup(dir string) error {
	var dirs []string
	_ = filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			dirs = append(dirs, path)
		}
		return nil
	})
	for _, path := range slices.Backward(dirs) {
		if err := unix.Rmdir(path); err != nil && !errors.Is(err, unix.ENOENT) {
			return fmt.Errorf("remove the cgroup %s: %w", path, err)
		}
	}
	return nil
}

// removeCgroupOf does the work of a keeper that was killed, once the kernel has ended its twin.
func removeCgroupOf(keeper int) error {
	parent, err := ownCgroup()
	if err != nil {
		return nil // Then the keeper made none.
	}
	for deadline := time.Now().Add(30 * time.Second); ; time.Sleep(10 * time.Millisecond) {
		err := removeCgroup(filepath.Join(parent, cgroupPrefix+strconv.Itoa(keeper)))
		if !errors.Is(err, unix.EBUSY) || time.Now().After(deadline) {
			return err
		}
	}
}

// sweepCgroups removes the empty cgroups of keepers that were killed along with their owners.
func sweepCgroups() {
	parent, err := ownCgroup()
	if err != nil {
		return
	}
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		number, ours := strings.CutPrefix(entry.Name(), cgroupPrefix)
		keeper, err := strconv.Atoi(number)
		if !ours || err != nil || keeper != os.Getpid() && !errors.Is(unix.Kill(keeper, 0), unix.ESRCH) {
			continue
		}
		dir := filepath.Join(parent, entry.Name())
		if events, _ := os.ReadFile(filepath.Join(dir, "cgroup.events")); strings.Contains(string(events), "populated 0") {
			_ = removeCgroup(dir)
		}
	}
}
