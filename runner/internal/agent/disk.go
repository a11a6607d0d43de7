package agent

import (
	"fmt"
	"os"
	"syscall"

	"github.com/pqlab/pqlab/runner/internal/agent/server"
)

// minFreeBytes is nginx's log buffer: with less than that free, its next write may
// be cut short, and nginx carries on regardless.
const minFreeBytes = 64 << 10

// checkDiskSpace fails if the disk that holds dir is full. A disk that does not tell passes.
func checkDiskSpace(dir string) error {
	var disk syscall.Statfs_t
	if syscall.Statfs(dir, &disk) != nil || disk.Blocks == 0 {
		return nil
	}
	free := disk.Bavail
	if os.Geteuid() == 0 {
		free = disk.Bfree
	}
	if free*uint64(disk.Bsize) < minFreeBytes {
		return syscall.ENOSPC
	}
	return nil
}

// explain adds the cure to an error that a full disk caused. The builders give the
// cure for their cache themselves, with an error of no such type.
func (f folder) explain(err error) error {
	if !server.DiskFull(err) {
		return err
	}
	return fmt.Errorf("the disk that holds %s is full (%w); free some space there, or set this host's dir to a larger disk", f.hostDir, err)
}
