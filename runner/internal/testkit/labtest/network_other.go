//go:build !linux

package labtest

import "testing"

func unshareNetwork(testing.TB) bool { return false }

// SameNetwork has nothing to do where there are no network namespaces.
func SameNetwork(testing.TB) (join func()) { return func() {} }
