package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/builders/lifeline"
	"github.com/pqlab/pqlab/runner/internal/agent/load"
	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/scenarios"
)

// Kind is what tells one kind of server from another, short of its steps.
type Kind struct {
	// Name is for messages. Binary and Config name its files.
	Name, Binary, Config string
	// Role tells its processes apart.
	Role func(sample.Process) Role
	// Render writes an arm's config. That must answer CheckPath with the arm's
	// Tag, and name the worker's pid in the header X-Worker-Pid.
	Render func(Site, scenarios.Arm) ([]byte, error)
	// Workers is the number of worker processes that a config starts.
	Workers func(Site, scenarios.Arm) int
}

// Site is what a config takes from the host rather than from the arm.
type Site struct {
	Address        netip.AddrPort
	DefaultWorkers int
	// Descriptors is how many files a worker may open without needing privilege.
	Descriptors uint64
	// StayRoot keeps workers from changing to an unprivileged user.
	StayRoot bool
}

// Workers is how many processes or threads answer connections for an arm.
func (s Site) Workers(arm scenarios.Arm) int { return cmp.Or(arm.Workers, s.DefaultWorkers, 1) }

// Setup is a build with an arm's config: what is on disk, or what a worker runs.
type Setup struct{ Build, Config string }

func (s Setup) String() string { return "build " + s.Build + " with config " + s.Config }

// Instance is the part of a server that every kind has: a folder, a family of
// processes, and a way to see which of them answers.
type Instance struct {
	Spec   Spec
	Site   Site
	Target load.Target
	Family *Family
	// Disk is the setup that was installed last.
	Disk Setup

	kind Kind
	// configs is by arm and hashes by build. Given has the arms whose config
	// has been on disk.
	configs map[string][]byte
	hashes  map[string]string
	given   map[string]bool
	// lines end every process that was started, should the agent die.
	lines []*lifeline.Line
}

// NewInstance checks the spec and makes its folder, which is left empty.
func NewInstance(spec Spec, kind Kind) (*Instance, error) {
	if _, ok := spec.Arms[spec.Start]; !ok {
		return nil, errors.New("the server was not given that arm")
	}
	address, err := netip.ParseAddrPort(spec.Address)
	if err != nil || address.Port() == 0 || address.Addr().Zone() != "" {
		return nil, fmt.Errorf("address %q is not of the form IP:PORT", spec.Address)
	}
	// USR2 runs the binary by the path that it was started with.
	if spec.Dir, err = filepath.Abs(spec.Dir); err != nil {
		return nil, err
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit); err != nil {
		return nil, fmt.Errorf("read the limit on open files: %w", err)
	}
	in := &Instance{
		Spec: spec, kind: kind,
		Site:    Site{Address: address, DefaultWorkers: spec.DefaultWorkers, Descriptors: min(limit.Max, 1<<16), StayRoot: mustStayRoot()},
		Target:  load.Target{Address: reachable(address).String(), ServerName: builders.ServerName},
		configs: map[string][]byte{}, hashes: map[string]string{}, given: map[string]bool{},
	}
	if in.Family, err = NewFamily(spec, kind.Role); err != nil {
		return nil, err
	}
	return in, makeFolder(spec.Dir)
}

// reachable turns "every address" into one that can be dialled.
func reachable(address netip.AddrPort) netip.AddrPort {
	switch address.Addr() {
	case netip.IPv4Unspecified():
		return netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), address.Port())
	case netip.IPv6Unspecified():
		return netip.AddrPortFrom(netip.IPv6Loopback(), address.Port())
	}
	return address
}

// mustStayRoot is true for a root that could not start, observe and signal
// another user's processes, as in most containers. Elsewhere workers drop their
// privilege: the master opens every file for them, so a private folder is no bar.
func mustStayRoot() bool {
	if os.Geteuid() != 0 {
		return false
	}
	// CAP_CHOWN, CAP_DAC_OVERRIDE, CAP_KILL, CAP_SETGID, CAP_SETUID and CAP_SYS_PTRACE.
	const needed = 1<<0 | 1<<1 | 1<<5 | 1<<6 | 1<<7 | 1<<19
	self, err := sample.Find(os.Getpid())
	if err != nil {
		return true
	}
	held, err := self.StatusMask("CapEff")
	// A user namespace may map root alone.
	users, _ := os.ReadFile(self.Path("uid_map"))
	onlyRoot := strings.HasSuffix(strings.TrimSpace(string(users)), " 1") && strings.Count(string(users), "\n") == 1
	return err != nil || held&needed != needed || onlyRoot
}

// CheckPort binds without SO_REUSEPORT. With it, a server would silently share
// the port, and its connections, with another server of the same user.
func (in *Instance) CheckPort() error {
	listener, err := net.Listen("tcp", in.Site.Address.String())
	if errors.Is(err, syscall.EADDRINUSE) {
		return fmt.Errorf("%s: %w", in.Site.Address, ErrPortBusy)
	}
	if err != nil {
		return err
	}
	return listener.Close()
}

// Exec hands run a command for the binary on disk, in the server's folder and
// under its OpenSSL config. The command is killed when ctx ends.
func (in *Instance) Exec(ctx context.Context, args []string, run func(*exec.Cmd) error) error {
	for {
		cmd := exec.CommandContext(ctx, in.Path(in.kind.Binary), args...)
		cmd.Dir, cmd.Env = in.Spec.Dir, []string{"OPENSSL_CONF=" + in.Path(opensslFile)}
		cmd.WaitDelay = Patience
		// A child that was forked while the binary was being copied holds it
		// open for writing until its own exec.
		if err := run(cmd); !errors.Is(err, syscall.ETXTBSY) {
			return err
		}
		time.Sleep(Poll)
	}
}

// Lifeline attaches a lifeline to cmd, and keeps it until ShutDown.
func (in *Instance) Lifeline(cmd *exec.Cmd) (*lifeline.Line, error) {
	line, err := lifeline.Attach(cmd)
	if err == nil {
		in.lines = append(in.lines, line)
	}
	return line, err
}

// Halt ends every process with the graceful signal, and turns to TERM if
// requests outlast the grace.
func (in *Instance) Halt(ctx context.Context, graceful syscall.Signal) error {
	err := in.halt(ctx, graceful)
	if err != nil && ctx.Err() == nil {
		err = in.halt(ctx, syscall.SIGTERM)
	}
	return err
}

// halt sends sig to one master at a time, the newest first, and waits until no
// process is left. An old master that is stopped before the new one may exit
// without its workers.
func (in *Instance) halt(ctx context.Context, sig syscall.Signal) error {
	told := map[int]bool{}
	return Await(ctx, grace, in.kind.Name+" to stop", func() (bool, error) {
		living := in.Family.Living()
		in.Family.Dismiss(living)
		if heads := living.Heads(); len(heads) > 0 {
			if last := heads[len(heads)-1].PID; !told[last] {
				// It fails for a process that has just exited; any other stays in view.
				_, err := in.Family.Signal(last, sig)
				told[last] = err == nil
			}
		}
		return len(living) == 0, nil
	})
}

// ShutDown halts the server for good, and kills whatever that leaves.
func (in *Instance) ShutDown(graceful syscall.Signal) error {
	err := in.Halt(context.Background(), graceful)
	if err != nil {
		err = fmt.Errorf("%w; it was killed, so its access log may be incomplete", err)
	}
	err = errors.Join(err, Reap(in.Spec.Dir))
	for _, line := range in.lines {
		err = errors.Join(err, line.Cut())
	}
	return err
}

// Usage implements Server.
func (in *Instance) Usage(memory bool) sample.Usage { return in.Family.Usage(memory) }
