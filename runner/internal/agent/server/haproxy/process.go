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

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
)

// testConfig has the binary on disk test the config on disk. It returns the
// binary's objection, or an error if the binary could not give one.
func (h *haproxy) testConfig() (objection string, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), server.Patience)
	defer cancel()
	var output []byte
	err = h.Exec(ctx, []string{"-c", "-f", configFile}, func(cmd *exec.Cmd) (err error) {
		output, err = cmd.CombinedOutput()
		return err
	})
	detail := "haproxy -c accepts config " + h.Disk.Config
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() && complaint(string(output)) != "" {
		objection, err = complaint(string(output)), nil
		detail = "haproxy -c rejects config " + h.Disk.Config + ": " + objection
	} else if err != nil {
		err = fmt.Errorf("build %s cannot run: %s", h.Disk.Build, strings.TrimSpace(err.Error()+" "+string(output)))
		detail = "haproxy -c: " + err.Error()
	}
	h.Family.Record(results.Event{Kind: results.EventCheck, Build: h.Disk.Build, Detail: detail})
	return objection, err
}

// launch starts what is on disk, and waits until it serves.
func (h *haproxy) launch(ctx context.Context) error {
	if err := errors.Join(context.Cause(ctx), h.CheckPort()); err != nil {
		return err
	}
	log := h.Tail()
	pid, err := h.spawn()
	if err == nil {
		err = h.awaitLoaded(ctx, pid, log)
	}
	switch {
	case err != nil && strings.Contains(log.Text(), "Address already in use"):
		return fmt.Errorf("%s: %w", h.Site.Address, server.ErrPortBusy)
	case errors.Is(err, errMasterGone):
		// A master that never served has not died of anything.
		h.Family.Dismiss(h.Family.Seen().Where(func(m server.Member) bool { return m.PID == pid }))
		return fmt.Errorf("%v cannot start: %s", h.Disk, reason(log.Text()))
	case err != nil:
		return err
	}
	h.active = server.Pool{PID: pid, Setup: h.Disk}
	return h.AwaitServing(ctx, h.active, nil, server.CheckTimeout)
}

var errMasterGone = errors.New("the master exited")

// spawn starts a master in a session of its own. It stays in the foreground,
// since a daemon would close the stream on which it reports a failed reload.
func (h *haproxy) spawn() (pid int, err error) {
	errorLog, err := h.openLog(server.ErrorFile)
	if err != nil {
		return 0, err
	}
	defer errorLog.Close()
	accessLog, err := h.openLog(server.AccessFile)
	if err != nil {
		return 0, err
	}
	defer accessLog.Close()
	// HAProxy clears O_APPEND. Every writer shares this one offset instead.
	if _, err := accessLog.Seek(0, io.SeekEnd); err != nil {
		return 0, err
	}
	err = h.Exec(context.Background(), []string{"-W", "-f", configFile}, func(cmd *exec.Cmd) error {
		cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = errorLog, errorLog, slices.Repeat([]*os.File{accessLog}, logCopies)
		cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
		line, err := h.Lifeline(cmd)
		if err != nil {
			return err
		}
		if err := cmd.Start(); err != nil {
			return err
		}
		if err = line.Tie(cmd.Process.Pid); err == nil {
			pid, err = h.Family.Adopt(h.Path(binaryFile))
		}
		if err == nil {
			// The family waits for it.
			return cmd.Process.Release()
		}
		_ = cmd.Process.Kill()
		if _ = cmd.Wait(); cmd.ProcessState.Exited() {
			return errMasterGone
		}
		return err
	})
	return pid, err
}

// awaitLoaded waits until the master has read the config, well or not, and
// waits for its next signal.
func (h *haproxy) awaitLoaded(ctx context.Context, pid int, log server.Tail) error {
	over := regexp.MustCompile(`Loading success|Loading failure|Failed to load worker|Failed to reexecute`)
	return server.Await(ctx, server.Patience, fmt.Sprintf("master %d to read its config", pid), func() (bool, error) {
		if !h.Family.Living().Has(pid) {
			return false, errMasterGone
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
