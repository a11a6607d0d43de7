//go:build !linux

package main

import "errors"

func onCPU(int, func() error) error {
	return errors.New("the benchmark pins processes to CPUs, so it must run on Linux")
}
