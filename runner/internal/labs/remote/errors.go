package remote

import (
	"fmt"
	"strings"
)

// ExitError reports a command that ran and failed.
type ExitError struct {
	// Status is the exit status, or 128 plus the number of a fatal signal.
	Status int
	// Stderr is the end of the command's standard error.
	Stderr string
}

func (e *ExitError) Error() string {
	if text := strings.TrimSpace(e.Stderr); text != "" {
		return fmt.Sprintf("exit status %d: %s", e.Status, text)
	}
	return fmt.Sprintf("exit status %d", e.Status)
}

// ConnError reports a connection that broke or could not be made. What became of
// the operation is unknown, and dialling again may help.
type ConnError struct {
	// Address is the SSH server's host:port.
	Address string
	Err     error
}

func (e *ConnError) Error() string {
	return fmt.Sprintf("no SSH connection to %s: %v", e.Address, e.Err)
}

func (e *ConnError) Unwrap() error { return e.Err }

// HostKeyError reports a host that did not show one of its listed keys.
// Dialling again does not help.
type HostKeyError struct {
	// Address is the SSH server's host:port.
	Address string
	// Shown is the type and fingerprint of the host's key, or the types that
	// it offers where none of them is listed.
	Shown string
	// advice is the cause and cure where the keys come from known_hosts.
	advice string
}

func (e *HostKeyError) Error() string {
	if e.advice != "" {
		return fmt.Sprintf("the host key of %s (%s) is refused; %s", e.Address, e.Shown, e.advice)
	}
	return fmt.Sprintf("%s showed a host key that the lab does not list (%s); "+
		"check the address, and update the lab's host keys only if the host was reinstalled", e.Address, e.Shown)
}

// authError reports a host that took none of the user's keys.
type authError struct{ text string }

func (e *authError) Error() string { return e.text }

// jumpError reports a failure at a jump host, not at the host behind it.
type jumpError struct{ err error }

func (e *jumpError) Error() string { return "jump host: " + e.err.Error() }

func (e *jumpError) Unwrap() error { return e.err }
