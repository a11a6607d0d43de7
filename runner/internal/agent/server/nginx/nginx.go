// Package nginx drives nginx with the signals that an operator would send.
//
// A setup is a build with an arm's config: what is on disk, or what a master
// runs. A master serves once all its workers run and one of them has answered
// a handshake with the expected setup. The active master is the one that takes
// the next step's signals; the kept master is one that a swap left without
// workers, for a rollback to revive.
package nginx

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync"
	"syscall"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
)

const (
	binaryFile = "nginx"
	configFile = "nginx.conf"
	ticketFile = "tickets.key"
)

// master is a master process and what it runs.
type master = server.Pool

type nginx struct {
	*server.Instance
	dialect dialect
	// pathsGiven has pathsFile by the build that read it.
	pathsGiven   map[string][]byte
	active, kept master
	stop         func() error
}

// Start starts nginx on the spec's first arm and returns once it serves. After
// an error, nothing of it runs and its folder is gone.
func Start(ctx context.Context, spec server.Spec) (server.Server, error) {
	n, err := prepare(spec)
	if err != nil {
		return nil, fmt.Errorf("start nginx on arm %s: %w", spec.Start, err)
	}
	if err := n.start(ctx); err != nil {
		cleanup := n.Stop()
		if cleanup == nil {
			cleanup = os.RemoveAll(n.Spec.Dir)
		}
		return nil, errors.Join(fmt.Errorf("start nginx on arm %s: %w", spec.Start, err), cleanup)
	}
	return n, nil
}

// Check has the binary of the spec's first arm test that arm's config, and starts
// nothing. It returns nginx's complaint, which is empty if there is none; an
// error means that nginx could not be asked. It leaves no folder.
func Check(spec server.Spec) (objection string, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("test nginx's config for arm %s: %w", spec.Start, err)
		}
	}()
	n, err := prepare(spec)
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(n.Spec.Dir)) }()
	n.Spec.Arms = map[string]server.Arm{spec.Start: spec.Arms[spec.Start]}
	if err := n.equip(); err != nil {
		return "", err
	}
	output, _, err := n.run(false, "-e", "stderr", "-t")
	if err == nil {
		return "", nil
	}
	// The host's troubles say nothing of the arm.
	if !strings.Contains(output, "[emerg]") || regexp.MustCompile(`(bind|socket|open|mkdir|write)\(\) .*failed \(\d+: `).MatchString(output) {
		return "", errors.New(explain(output, err))
	}
	return regexp.MustCompile(`^\[emerg\] (\d+#\d+: )?`).ReplaceAllString(strings.ReplaceAll(complaint(output), n.Spec.Dir+"/", ""), ""), nil
}

func prepare(spec server.Spec) (*nginx, error) {
	d := dialectOf(spec.Arms)
	instance, err := server.NewInstance(spec, server.Kind{
		Name: "nginx", Binary: binaryFile, Config: configFile, Role: role, Render: d.render, Workers: server.Site.Workers,
	})
	if err != nil {
		return nil, err
	}
	stop := sync.OnceValue(func() error { return instance.ShutDown(syscall.SIGQUIT) })
	return &nginx{Instance: instance, dialect: d, pathsGiven: map[string][]byte{}, stop: stop}, nil
}

// equip fills the folder, with the first arm's setup on disk.
func (n *nginx) equip() error {
	if err := n.Equip(); err != nil {
		return err
	}
	// 80 bytes select AES-256. Every config that asks for a ticket key gets this one.
	ticketKey := make([]byte, 80)
	rand.Read(ticketKey)
	return os.WriteFile(n.Path(server.KeysDir, ticketFile), ticketKey, 0o600)
}

func (n *nginx) start(ctx context.Context) error {
	if err := n.equip(); err != nil {
		return err
	}
	return n.launch(ctx)
}

// role goes by the title, which a process sets once it is ready. Until then a
// master's child bears the master's, so a master must also have run a binary
// of its own, or be the daemon that leads the session.
func role(p sample.Process) server.Role {
	switch title := p.Title(); {
	case strings.HasPrefix(title, "nginx: worker process"):
		return server.Worker
	case strings.HasPrefix(title, "nginx: master process") && (!p.Forked || p.PID == p.Session):
		return server.Master
	}
	return ""
}

// Collect implements server.Server.
func (n *nginx) Collect(dst string) ([]results.Worker, error) {
	workers, err := n.Gather(dst, server.Verbatim)
	if err != nil {
		return nil, err
	}
	return workers, n.collectPaths(dst)
}

// Stop implements server.Server.
func (n *nginx) Stop() error { return n.stop() }
