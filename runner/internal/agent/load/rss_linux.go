package load

import "github.com/prometheus/procfs"

// peakRSS is the most memory that the process has held, in bytes. getrusage
// would also count what the parent held before the exec.
func peakRSS() (int64, error) {
	self, err := procfs.Self()
	if err != nil {
		return 0, err
	}
	status, err := self.NewStatus()
	return int64(status.VmHWM), err
}
