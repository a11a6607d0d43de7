//go:build !linux

package primitives

import (
	"context"
	"errors"
	"time"
)

var errLinux = errors.New("OpenSSL is timed on Linux only")

type child struct{}

func startChild(context.Context, []string, string, ...string) (*child, error) { return nil, errLinux }

func (*child) runFor(time.Duration) (string, error) { return "", errLinux }
func (*child) runToLine() (string, error)           { return "", errLinux }
func (*child) alarm() error                         { return errLinux }
func (*child) cpu() (time.Duration, error)          { return 0, errLinux }
func (*child) close()                               {}
