//go:build !linux

package agent

import (
	"errors"
	"os/exec"
)

func startPinned(*exec.Cmd, []int) error {
	return errors.New("a lab's hosts must run Linux")
}
