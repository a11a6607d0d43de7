package linkemu

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

// Ways lists the ways to run argv with the privilege for Enter and Open, in the
// order to try them. Root in a container may need a user namespace too.
func Ways(argv []string, sudo bool) []Way {
	uid, gid := os.Geteuid(), os.Getegid()
	var ways []Way
	if uid == 0 {
		ways = append(ways, Way{"root", exec.Command(argv[0], argv[1:]...)})
	}
	inside := exec.Command(argv[0], argv[1:]...)
	// The user keeps their own IDs, so that files and servers are theirs as ever.
	inside.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  unix.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: uid, HostID: uid, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: gid, HostID: gid, Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_NET_ADMIN},
	}
	ways = append(ways, Way{"a user namespace", inside})
	if sudo && uid != 0 {
		ways = append(ways, Way{"sudo", exec.Command("sudo", append([]string{"-n", "--"}, argv...)...)})
	}
	return ways
}

// Become gives up root for good, if the process is not u's already.
func (u User) Become() error {
	if os.Geteuid() == u.UID {
		return nil
	}
	if err := errors.Join(syscall.Setgroups(u.Groups), syscall.Setgid(u.GID), syscall.Setuid(u.UID)); err != nil {
		return fmt.Errorf("go back from root to user %d: %w", u.UID, err)
	}
	return nil
}
