package local

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/crypto/ssh"
	"golang.org/x/sys/unix"
)

const (
	// detachGrace lets a child whose parent has exited reach its setsid call.
	detachGrace = time.Second
	// killAfter separates SIGTERM from SIGKILL.
	killAfter    = 5 * time.Second
	pollInterval = 20 * time.Millisecond
	// cannotRun is the shell's status for a command that could not be started.
	cannotRun = 126
)

// serveCommand runs line as sshd would, but ends its whole process group once
// the command has exited or the channel is no longer open.
func (s *server) serveCommand(open context.Context, channel ssh.Channel, line string) {
	var p process
	defer p.closePipes()
	if err := p.start(line, s.home, s.forking); err != nil {
		fmt.Fprintf(channel.Stderr(), "cannot run a shell in %s: %v\n", s.home, err)
		finish(channel, cannotRun)
		return
	}
	s.running.Go(func() {
		_, _ = io.Copy(p.stdin, channel)
		_ = p.stdin.Close()
	})
	var output sync.WaitGroup
	output.Go(func() { relay(channel, p.stdout) })
	output.Go(func() { relay(channel.Stderr(), p.stderr) })

	exited := make(chan struct{})
	s.running.Go(func() {
		select {
		case <-open.Done():
		case <-exited:
			if groupEnds(p.cmd.Process.Pid, detachGrace) {
				return
			}
		}
		endGroup(p.cmd.Process.Pid)
	})
	status := p.wait()
	close(exited)
	_ = p.stdout.SetReadDeadline(time.Now())
	_ = p.stderr.SetReadDeadline(time.Now())
	output.Wait()
	finish(channel, status)
}

func finish(channel ssh.Channel, status int) {
	_ = channel.CloseWrite()
	_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(struct{ Status uint32 }{uint32(status)}))
	_ = channel.Close()
}

// process is a shell and our ends of its pipes.
type process struct {
	cmd                   *exec.Cmd
	stdin, stdout, stderr *os.File
}

// start gives the shell a session of its own, and so a process group and no
// terminal: Ctrl-C reaches only the runner.
//
// Between fork and exec a child holds every file that SFTP has open for
// writing, and running such a file fails with "text file busy". Taking turns
// ensures that earlier children are past their exec.
func (p *process) start(line, dir string, forking *sync.Mutex) error {
	var in, out, errOut *os.File
	var errs [3]error
	in, p.stdin, errs[0] = os.Pipe()
	p.stdout, out, errs[1] = os.Pipe()
	p.stderr, errOut, errs[2] = os.Pipe()
	defer closeAll(in, out, errOut)
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	p.cmd = exec.Command("/bin/sh", "-c", line)
	p.cmd.Dir = dir
	p.cmd.Stdin, p.cmd.Stdout, p.cmd.Stderr = in, out, errOut
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	forking.Lock()
	defer forking.Unlock()
	return p.cmd.Start()
}

// wait returns the exit status, or 128 plus the number of a fatal signal.
func (p *process) wait() int {
	_ = p.cmd.Wait()
	if p.cmd.ProcessState == nil {
		return cannotRun
	}
	if status, ok := p.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return p.cmd.ProcessState.ExitCode()
}

func (p *process) closePipes() { closeAll(p.stdin, p.stdout, p.stderr) }

func closeAll(files ...*os.File) {
	for _, f := range files {
		_ = f.Close()
	}
}

// relay copies a pipe to w. A read deadline announces that the command has
// exited: what the pipe holds then is still sent, however slow the client, but
// a detached child that keeps it open is not waited for.
func relay(w io.Writer, pipe *os.File) {
	_, err := io.Copy(w, pipe)
	if !errors.Is(err, os.ErrDeadlineExceeded) {
		// If the client has gone, the command must not block on a full pipe.
		_, _ = io.Copy(io.Discard, pipe)
		return
	}
	raw, err := pipe.SyscallConn()
	if err != nil {
		return
	}
	var unread int
	_ = raw.Control(func(fd uintptr) { unread, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) })
	_ = pipe.SetReadDeadline(time.Time{})
	_, _ = io.CopyN(w, pipe, int64(unread))
}

func endGroup(group int) {
	for _, signal := range []syscall.Signal{syscall.SIGTERM, syscall.SIGKILL} {
		if syscall.Kill(-group, signal) != nil || groupEnds(group, killAfter) {
			return
		}
	}
}

// groupEnds reports whether a process group empties in time. Its number cannot
// be reused until then.
func groupEnds(group int, within time.Duration) bool {
	for deadline := time.Now().Add(within); groupLives(group); time.Sleep(pollInterval) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

// groupLives ignores zombies, which a container's first process may never reap.
func groupLives(group int) bool {
	if syscall.Kill(-group, 0) != nil {
		return false
	}
	processes, err := procfs.AllProcs()
	if err != nil {
		return true
	}
	for _, p := range processes {
		if stat, err := p.Stat(); err == nil && stat.PGRP == group && stat.State != "Z" {
			return true
		}
	}
	return false
}
