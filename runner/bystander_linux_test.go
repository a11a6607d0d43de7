package main

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/pqlab/pqlab/infra/lab"
	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
)

// With reuseport, the kernel would let the lab's nginx share this port.
const bystanderConfig = `daemon off;
worker_processes 2;
pid nginx.pid;
error_log error.log notice;
events {}
http {
    access_log off;
    client_body_temp_path tmp;
    proxy_temp_path tmp;
    fastcgi_temp_path tmp;
    uwsgi_temp_path tmp;
    scgi_temp_path tmp;
    server {
        listen %s reuseport;
        return 200 bystander;
    }
}
`

func askBystander(address string) error {
	// An http.Client would dial from a goroutine outside the test's network.
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	fmt.Fprint(conn, "GET / HTTP/1.0\r\n\r\n")
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err == nil && string(body) != "bystander" {
		return fmt.Errorf("the answer is %q", body)
	}
	return err
}

func pidsInGroup(t *testing.T, group int) (pids []int) {
	all, err := procfs.AllProcs()
	must(t, err)
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.PGRP == group && stat.State != "Z" {
			pids = append(pids, p.PID)
		}
	}
	slices.Sort(pids)
	return pids
}

func TestABystanderNginxIsNeverDisturbed(t *testing.T) {
	env := newTestEnv(t, `
  - name: steps
    arms: A
    rates: 50
    steps: [{wait: 200ms}, {swap: {to: B, overlap: 100ms, hold: 100ms}}, reload, restart, {wait: 1s}]
    expect: {errors: some}
  - {name: long, arms: B, rates: 50, duration: 5m}
`)
	// It has the port that the lab's first server would take, and the cache's own file.
	dir, address := t.TempDir(), fmt.Sprintf("127.0.0.1:%d", lab.FirstPort+1)
	// Were the port in use, the bystander would share it without a word.
	free, err := occupy(t, lab.FirstPort+1)
	must(t, err)
	must(t, free.Close())
	must(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, bystanderConfig, address), 0o644))
	nginx := exec.Command(labtest.Builds(t)["ossl35"].Binary, "-p", dir, "-c", "nginx.conf", "-e", "error.log")
	nginx.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(t, nginx.Start())
	defer func() {
		_ = nginx.Process.Signal(syscall.SIGTERM)
		_ = nginx.Wait()
	}()
	eventually(t, "the bystander serves", func() bool { return len(pidsInGroup(t, nginx.Process.Pid)) == 3 && askBystander(address) == nil })
	before, answers := pidsInGroup(t, nginx.Process.Pid), 0
	ctx, stop := context.WithCancel(t.Context())
	var asking sync.WaitGroup
	defer asking.Wait()
	defer stop()
	joinNetwork := labtest.SameNetwork(t)
	asking.Go(func() {
		joinNetwork()
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			if err := askBystander(address); err != nil {
				t.Errorf("after %d answers: %v", answers, err)
				return
			}
			answers++
		}
	})

	r := env.study()
	env.awaitStart(r, "long-B-50-1")
	must(t, r.Process.Signal(os.Interrupt))
	r.expect(130)
	steps := env.summary().run(t, "steps").Steps
	if len(steps) != 3 || slices.ContainsFunc(steps, func(s struct{ Step, Outcome, Detail string }) bool { return s.Outcome != "ok" }) {
		t.Errorf("the steps were %+v", steps)
	}
	r = env.study()
	env.awaitStart(r, "long-B-50-1")
	must(t, r.Process.Kill())
	r.wait()
	env.start("clean", "--lab", "local").expect(0, "jobs removed: 2")

	stop()
	asking.Wait()
	must(t, askBystander(address))
	if after := pidsInGroup(t, nginx.Process.Pid); answers == 0 || !slices.Equal(before, after) {
		t.Errorf("after %d answers its processes are %v; they were %v", answers, after, before)
	}
	if log, err := os.ReadFile(filepath.Join(dir, "error.log")); err != nil || strings.Contains(string(log), "signal") {
		t.Errorf("it was signalled (%v):\n%s", err, log)
	}
}
