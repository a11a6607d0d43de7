package load

import (
	"os"

	"golang.org/x/sys/unix"
)

// growDescriptorTable makes room for n descriptors, or as many as are allowed.
// Linux would otherwise double the table in mid-run, holding up the request that
// needs it for milliseconds. That is all that a failure here costs.
func growDescriptorTable(n uint64) {
	var limit unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_NOFILE, &limit) != nil {
		return
	}
	file, err := os.Open(os.DevNull)
	if err != nil {
		return
	}
	defer file.Close()
	if high, err := unix.FcntlInt(file.Fd(), unix.F_DUPFD_CLOEXEC, int(min(n, limit.Cur))-1); err == nil {
		_ = unix.Close(high)
	}
}
