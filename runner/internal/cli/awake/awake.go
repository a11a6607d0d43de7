// Package awake keeps this machine from idle sleep.
package awake

import (
	"os/exec"
	"runtime"
	"syscall"
	"time"
)

// Keep prevents idle sleep until release is called or this process ends,
// however it ends. Where the system has no such means, or refuses, it does nothing.
func Keep() (release func()) {
	// Either program prevents sleep while cat runs, and cat runs until our end
	// of its input is closed, which the kernel does even after KILL.
	cmd := exec.Command("systemd-inhibit", "--what=idle", "--who=pqlab", "--why=A study is running", "cat")
	if runtime.GOOS == "darwin" {
		cmd = exec.Command("caffeinate", "-i", "cat")
	}
	// Without a terminal it gets no Ctrl-C, and cannot ask for a password.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	input, err := cmd.StdinPipe()
	if err != nil || cmd.Start() != nil {
		return func() {}
	}
	return func() {
		_ = input.Close()
		// It may still be waiting for the system's answer.
		defer time.AfterFunc(time.Second, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
	}
}
