// Package haproxy drives HAProxy in master-worker mode.
//
// There is one master for the server's whole life, and one worker, with threads,
// for each config that it has loaded. On USR2 the master executes the binary on
// disk under its own pid, takes the listening sockets from the worker, starts a
// new worker on them and stops the old. A reload, a swap and a rollback are all
// that one signal: they differ in the files that are installed before it.
package haproxy

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"syscall"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/scenarios"
)

const (
	binaryFile = "haproxy"
	configFile = "haproxy.cfg"
	// softStop lets a worker finish its requests.
	softStop = syscall.SIGUSR1
)

type haproxy struct {
	*server.Instance
	active server.Pool
	// kept is what ran before a swap with keep_old or linger. Only its files are kept.
	kept server.Setup
	stop func() error
}

// Start starts HAProxy on the spec's first arm and returns once it serves. After
// an error, nothing of it runs and its folder is gone.
func Start(ctx context.Context, spec server.Spec) (server.Server, error) {
	h, err := prepare(spec)
	if err != nil {
		return nil, fmt.Errorf("start HAProxy on arm %s: %w", spec.Start, err)
	}
	if err = h.equip(); err == nil {
		err = h.launch(ctx)
	}
	if err != nil {
		cleanup := h.Stop()
		if cleanup == nil {
			cleanup = os.RemoveAll(h.Spec.Dir)
		}
		return nil, errors.Join(fmt.Errorf("start HAProxy on arm %s: %w", spec.Start, err), cleanup)
	}
	return h, nil
}

// Check has the binary of the spec's first arm test that arm's config, and starts
// nothing. It returns HAProxy's complaint, which is empty if there is none; an
// error means that HAProxy could not be asked. It leaves no folder.
func Check(spec server.Spec) (objection string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("test HAProxy's config for arm %s: %w", spec.Start, err)
		}
	}()
	h, err := prepare(spec)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(h.Spec.Dir)) }()
	h.Spec.Arms = map[string]server.Arm{spec.Start: spec.Arms[spec.Start]}
	if err := h.equip(); err != nil {
		return "", err
	}
	return h.testConfig()
}

func prepare(spec server.Spec) (*haproxy, error) {
	instance, err := server.NewInstance(spec, server.Kind{
		Name: "HAProxy", Binary: binaryFile, Config: configFile, Role: role, Render: render,
		Workers: func(server.Site, scenarios.Arm) int { return 1 },
	})
	if err != nil {
		return nil, err
	}
	return &haproxy{Instance: instance, stop: sync.OnceValue(func() error { return instance.ShutDown(softStop) })}, nil
}

func (h *haproxy) equip() error {
	if err := h.Equip(); err != nil {
		return err
	}
	return os.WriteFile(h.Path(server.KeysDir, ticketFile), ticketKeys(), 0o600)
}

// role goes by descent, since master and worker bear one title.
func role(p sample.Process) server.Role {
	if p.PID == p.Session {
		return server.Master
	}
	return server.Worker
}

// Stop implements server.Server.
func (h *haproxy) Stop() error { return h.stop() }

// Collect implements server.Server.
func (h *haproxy) Collect(dst string) ([]results.Worker, error) {
	errorLog, err := h.openLog(server.ErrorFile)
	if err != nil {
		return nil, err
	}
	workers, err := h.Gather(dst, func(access io.Writer, raw io.Reader) error { return sortLog(access, errorLog, raw) })
	return workers, errors.Join(err, errorLog.Close())
}
