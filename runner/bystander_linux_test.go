package main

import (
	"context"
	"fmt"
	"io"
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
	client := http.Client{Timeout: time.Minute, Transport: &http.Transport{DisableKeepAlives: true}}
	response, err := client.Get("http://" + address)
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
	orFatal(t, err)
	for _, p := range all {
		if stat, err := p.Stat(); err == nil && stat.PGRP == group && stat.State != "Z" {
			pids = append(pids, p.PID)
		}
	}
	slices.Sort(pids)
	return pids
}

func TestABystanderNginxIsNeverDisturbed(t *testing.T) {
	d := newDesk(t, `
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
	orFatal(t, err)
	orFatal(t, free.Close())
	orFatal(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, bystanderConfig, address), 0o644))
	nginx := exec.Command(labtest.Builds(t)["ossl35"].Binary, "-p", dir, "-c", "nginx.conf", "-e", "error.log")
	nginx.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	orFatal(t, nginx.Start())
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
	asking.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			if err := askBystander(address); err != nil {
				t.Errorf("after %d answers: %v", answers, err)
				return
			}
			answers++
		}
	})

	r := d.study()
	d.awaitStart(r, "long-B-50-1")
	orFatal(t, r.Process.Signal(os.Interrupt))
	r.expect(130)
	steps := d.summary().run(t, "steps").Steps
	if len(steps) != 3 || slices.ContainsFunc(steps, func(s struct{ Step, Outcome, Detail string }) bool { return s.Outcome != "ok" }) {
		t.Errorf("the steps were %+v", steps)
	}
	r = d.study()
	d.awaitStart(r, "long-B-50-1")
	orFatal(t, r.Process.Kill())
	r.wait()
	d.start("clean", "--lab", "local").expect(0, "jobs removed: 2")

	stop()
	asking.Wait()
	orFatal(t, askBystander(address))
	if after := pidsInGroup(t, nginx.Process.Pid); answers == 0 || !slices.Equal(before, after) {
		t.Errorf("after %d answers its processes are %v; they were %v", answers, after, before)
	}
	if log, err := os.ReadFile(filepath.Join(dir, "error.log")); err != nil || strings.Contains(string(log), "signal") {
		t.Errorf("it was signalled (%v):\n%s", err, log)
	}
}
