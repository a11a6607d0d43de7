package haproxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"syscall"

	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
)

// TestConfig implements server.Driver.
func (h *haproxy) TestConfig() (objection string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), server.WaitLimit)
	defer cancel()
	var output []byte
	err = h.Exec(ctx, []string{"-c", "-f", configFile}, func(cmd *exec.Cmd) (err error) {
		output, err = cmd.CombinedOutput()
		return err
	})
	detail := "haproxy -c accepts config " + h.Disk.Config
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() && firstAlert(string(output)) != "" {
		objection, err = firstAlert(string(output)), nil
		detail = "haproxy -c rejects config " + h.Disk.Config + ": " + objection
	} else if err != nil {
		err = fmt.Errorf("build %s cannot run: %w", h.Disk.Build, server.Output(strings.TrimSpace(err.Error()+" "+string(output))))
		detail = "haproxy -c: " + err.Error()
	}
	h.RecordConfigTest(detail)
	h.cannotRun = err
	return objection, err
}

// Launch implements server.Driver. The master stays in the foreground, since a
// daemon would close the stream on which it reports a failed reload.
func (h *haproxy) Launch(ctx context.Context) (int, error) {
	accessLog, err := h.OpenLog(server.AccessFile)
	if err != nil {
		return 0, err
	}
	defer accessLog.Close()
	// HAProxy clears O_APPEND. Every writer shares this one offset instead.
	if _, err := accessLog.Seek(0, io.SeekEnd); err != nil {
		return 0, err
	}
	log := h.Tail()
	pid, err := h.Spawn([]string{"-W", "-f", configFile}, slices.Repeat([]*os.File{accessLog}, logCopies)...)
	if err == nil {
		err = h.awaitLoaded(ctx, pid, log)
	}
	switch {
	case err != nil && errors.Is(server.Output(log.Text()), syscall.EADDRINUSE):
		return 0, syscall.EADDRINUSE
	case errors.Is(err, server.ErrExited):
		// The exit of a master that never served is this error, and no fault besides.
		h.Tracker.ExpectExit(h.Tracker.Seen().Where(func(p server.Process) bool { return p.PID == pid }))
		return 0, fmt.Errorf("%v cannot start: %w", h.Disk, reason(log.Text()))
	}
	return pid, err
}

// awaitLoaded waits until the master has read the config, well or not, and
// waits for its next signal.
func (h *haproxy) awaitLoaded(ctx context.Context, pid int, log server.Tail) error {
	over := regexp.MustCompile(`Loading success|Loading failure|Failed to load worker|Failed to reexecute`)
	return server.Await(ctx, server.WaitLimit, fmt.Sprintf("master %d to read its config", pid), func() (bool, error) {
		if !h.Tracker.Running().Has(pid) {
			return false, server.ErrExited
		}
		return over.MatchString(log.Text()) && idle(pid), nil
	})
}

// idle says that a master is in its loop. Only there does it catch CHLD, and it
// blocks USR2 from the moment that it leaves.
func idle(pid int) bool {
	p, err := sample.Find(pid)
	if err != nil {
		return false
	}
	caught, caughtErr := p.StatusMask("SigCgt")
	blocked, blockedErr := p.StatusMask("SigBlk")
	return caughtErr == nil && blockedErr == nil && caught&(1<<(syscall.SIGCHLD-1)) != 0 && blocked&(1<<(syscall.SIGUSR2-1)) == 0
}
