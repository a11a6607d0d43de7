package server

import "golang.org/x/sys/unix"

// becomeSubreaper makes orphaned descendants children of this process, so that
// their exit and their CPU time come to it rather than to init.
func becomeSubreaper() error {
	return unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
}
