package server_test

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
	"github.com/pqlab/pqlab/runner/internal/testkit/servertest"
	"github.com/pqlab/pqlab/scenarios"
)

// single is the least that a driver needs. Its server is this test binary, as one
// process, which is swapped by starting another on the same port.
type single struct{ *server.Instance }

type singleConfig struct{ Address, Tag string }

const singleConfigFile = "single.json"

func singleKind() server.Kind {
	return server.Kind{
		Name: "single", ConfigFile: singleConfigFile, StopSignal: syscall.SIGINT,
		NewDriver: func(in *server.Instance) server.Driver { return single{in} },
	}
}

func (single) Render(site server.Site, arm scenarios.Arm) ([]byte, error) {
	return json.Marshal(singleConfig{site.Address.String(), server.Tag(arm.Name)})
}

func (s single) TestConfig() (string, error) {
	return "", s.Exec(context.Background(), []string{"check"}, (*exec.Cmd).Run)
}

func (s single) Launch(context.Context) (int, error) { return s.Spawn([]string{"serve"}) }

func (s single) Apply(ctx context.Context, step scenarios.Step) (string, error) {
	if step.Kind != scenarios.Swap {
		return "", s.NoSuchStep(step)
	}
	old := s.WorkersOf(s.Active)
	pid, err := s.Launch(ctx)
	if err != nil {
		return "", err
	}
	s.Active = server.Pool{PID: pid, Setup: s.Disk}
	if err := s.AwaitServing(ctx, s.Active, nil, server.CheckTimeout); err != nil {
		return "", err
	}
	s.Tracker.ExpectExit(old)
	if _, err := s.Tracker.Signal(old[0].PID, s.Kind.StopSignal); err != nil {
		return "", err
	}
	return "a new process took over", s.Tracker.AwaitExit(ctx, "the old process", old)
}

func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) != singleKind().Name {
		os.Exit(m.Run())
	}
	if err := runSingle(os.Args[1] == "serve"); err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

func runSingle(serve bool) error {
	ctx, stop := signal.NotifyContext(context.Background(), singleKind().StopSignal)
	defer stop()
	var config singleConfig
	text, err := os.ReadFile(singleConfigFile)
	if err := errors.Join(err, json.Unmarshal(text, &config)); err != nil || !serve {
		return err
	}
	log, err := os.OpenFile(server.AccessFile, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	reuseport := net.ListenConfig{Control: func(_, _ string, c syscall.RawConn) error {
		return c.Control(func(fd uintptr) { _ = unix.SetsockoptInt(int(fd), unix.SOL_SOCKET, unix.SO_REUSEPORT, 1) })
	}}
	listener, err := reuseport.Listen(ctx, "tcp", config.Address)
	if err != nil {
		return err
	}
	s := http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Worker-Pid", fmt.Sprint(os.Getpid()))
		if r.URL.Path == server.CheckPath {
			fmt.Fprint(w, config.Tag)
			return
		}
		fmt.Fprintln(log, os.Getpid(), http.StatusOK, scenarios.GroupName(uint16(r.TLS.CurveID)), ".")
		fmt.Fprintln(w, "ok")
	})}
	context.AfterFunc(ctx, func() { _ = s.Close() })
	keys := filepath.Join(server.KeysDir, config.Tag)
	if err := s.ServeTLS(listener, keys+".crt", keys+".key"); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func TestAServerOfOneProcessGetsTheWholeLifecycle(t *testing.T) {
	t.Parallel()
	labtest.SharedTurn(t)
	self, err := os.Executable()
	servertest.Must(t, err)
	file, err := results.HashFile(self)
	servertest.Must(t, err)
	certificate, err := builders.NewCertificate("ecdsa-p256")
	servertest.Must(t, err)
	spec := server.Spec{Dir: t.TempDir(), Address: servertest.Address(), Start: "A", DefaultWorkers: 2, Arms: map[string]server.Arm{
		"A": {Arm: scenarios.Arm{Name: "A", Build: "go"}, Binary: self, SHA256: file.SHA256, Certificate: certificate},
	}}
	servertest.Derive(spec, "B", "A", func(*server.Arm) {})
	on := func(config, signals string) servertest.Want {
		return servertest.Want{Outcome: scenarios.OK, Signals: signals, Build: "go", Config: config, Group: servertest.Hybrid}
	}

	r := servertest.Subject{Kind: singleKind()}.Start(t, spec)
	r.Visit(&tls.Config{})
	r.Step(servertest.Swap("B", "B"), on("B", "INT"))
	r.Step(servertest.Reload(""), on("B", "").As(scenarios.Failed), `single has no step "reload"`)
	r.Step(scenarios.Step{Kind: scenarios.Restart}, on("B", "INT"))
	r.Visit(&tls.Config{})
	r.AssertProcesses(0, 1)
	if c := r.Finish(); len(c.Workers) != 3 || len(c.Logged) != 2 || c.Files["single-B.json"] == "" {
		t.Errorf("got the workers %+v and the log %v", c.Workers, c.Logged)
	}
}
