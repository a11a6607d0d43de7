//go:build !linux

package load

import "golang.org/x/sys/unix"

// peakRSS is the most memory that the process has held, in bytes, which is the
// unit that macOS reports.
func peakRSS() (int64, error) {
	var usage unix.Rusage
	err := unix.Getrusage(unix.RUSAGE_SELF, &usage)
	return usage.Maxrss, err
}
