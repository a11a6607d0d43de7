package server

import (
	"errors"
	"strings"
	"syscall"
)

// ErrPortBusy means that something else listens on a server's address.
var ErrPortBusy = errors.New("the port is in use")

// ErrExited means that a server's first process exited before it could serve.
var ErrExited = errors.New("the master exited")

// Refusal is the error of a step that the server declined, going on as before.
type Refusal struct{ Reason error }

func (r Refusal) Error() string { return r.Reason.Error() }
func (r Refusal) Unwrap() error { return r.Reason }

// Output is what another program printed, as an error. Quote it with %w, so that
// errors.Is finds a system error which the program reported.
type Output string

func (o Output) Error() string { return string(o) }

// Is reports whether target is a system error whose standard text is in o.
func (o Output) Is(target error) bool {
	errno, ok := target.(syscall.Errno)
	return ok && strings.Contains(strings.ToLower(string(o)), strings.ToLower(errno.Error()))
}

// DiskFull reports whether err was caused by a full disk or an exhausted quota.
func DiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT)
}
