// Package sshtest runs the real OpenSSH server and agent for tests, on loopback
// and with files of their own. The server lets in the user who runs the test.
package sshtest

import (
	"bytes"
	"context"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
)

// Server is an sshd. Each connection gets a process of its own, as under inetd,
// so that the port is never up for grabs and a connection can be cut.
type Server struct {
	// Address is 127.0.0.1 with Port.
	Address, Port, User string
	// HostKey is the ed25519 host key. Options may add others.
	HostKey Key

	mu     sync.Mutex
	conns  []*net.TCPConn
	closed bool
	log    bytes.Buffer
}

// Start runs a server, until the test ends, that takes the given key. Options
// are of the form "Keyword=value", and override the defaults.
func Start(t testing.TB, authorized Key, options ...string) *Server {
	t.Helper()
	return StartUnder(t, nil, authorized, options...)
}

// StartUnder is Start with a command, such as `unshare --mount`, before sshd's own.
func StartUnder(t testing.TB, wrapper []string, authorized Key, options ...string) *Server {
	t.Helper()
	sshd, joinNetwork := labtest.Need(t, "sshd"), labtest.SameNetwork(t)
	me, err := user.Current()
	check(t, err)
	if me.Uid == "0" {
		// Run by root, sshd insists on the empty folder that its service would make.
		check(t, os.MkdirAll("/run/sshd", 0o755))
	}
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	check(t, err)
	s := &Server{
		Address: listener.Addr().String(),
		Port:    strconv.Itoa(listener.Addr().(*net.TCPAddr).Port),
		User:    me.Username,
		HostKey: NewKey(t, filepath.Join(t.TempDir(), "host_key")),
	}
	args := slices.Concat(wrapper, []string{sshd, "-i", "-e", "-f", os.DevNull, "-h", s.HostKey.Path})
	for _, option := range slices.Concat(options, []string{
		`AuthorizedKeysFile="` + authorized.Path + `.pub"`, "StrictModes=no", "PermitUserRC=no",
		"PasswordAuthentication=no", "KbdInteractiveAuthentication=no", "Subsystem=sftp internal-sftp",
		// Bash reads ~/.bashrc for every command that comes by SSH.
		`SetEnv="HOME=` + t.TempDir() + `"`,
	}) {
		args = append(args, "-o", option)
	}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.AcceptTCP()
			if err != nil {
				return
			}
			running.Go(func() {
				joinNetwork()
				s.serve(conn, exec.Command(args[0], args[1:]...))
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		s.mu.Lock()
		s.closed = true
		s.mu.Unlock()
		s.Cut()
		running.Wait()
		if t.Failed() {
			t.Logf("sshd on %s:\n%s", s.Address, &s.log)
		}
	})
	return s
}

func (s *Server) serve(conn *net.TCPConn, sshd *exec.Cmd) {
	defer conn.Close()
	s.mu.Lock()
	closed := s.closed
	s.conns = append(s.conns, conn)
	s.mu.Unlock()
	socket, err := conn.File()
	if err != nil {
		return
	}
	defer socket.Close()
	if closed {
		return
	}
	var log bytes.Buffer
	sshd.Stdin, sshd.Stdout, sshd.Stderr, sshd.WaitDelay = socket, socket, &log, time.Second
	_ = sshd.Run()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.log.Write(log.Bytes())
}

// Cut breaks every connection. The server goes on taking new ones.
func (s *Server) Cut() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, conn := range s.conns {
		_ = conn.CloseWrite()
		_ = conn.CloseRead()
	}
}

// Links is the number of connections that the server has ever taken.
func (s *Server) Links() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.conns)
}

// ListedAs is the server's name in known_hosts.
func (s *Server) ListedAs() string { return "[127.0.0.1]:" + s.Port }

// KnownHost is the server's line for known_hosts.
func (s *Server) KnownHost() string { return s.ListedAs() + " " + s.HostKey.Public + "\n" }

// Key is a key pair in the files Path and Path.pub.
type Key struct {
	Path string
	// Public is in authorized_keys form.
	Public string
}

// NewKey makes an ed25519 key without a passphrase, unless the arguments for
// ssh-keygen say otherwise.
func NewKey(t testing.TB, path string, args ...string) Key {
	t.Helper()
	check(t, os.MkdirAll(filepath.Dir(path), 0o700))
	Keygen(t, slices.Concat([]string{"-t", "ed25519", "-N", "", "-C", "", "-a", "1", "-f", path}, args)...)
	public, err := os.ReadFile(path + ".pub")
	check(t, err)
	return Key{Path: path, Public: strings.TrimSpace(string(public))}
}

// Keygen runs ssh-keygen.
func Keygen(t testing.TB, args ...string) {
	t.Helper()
	run(t, exec.Command(labtest.Need(t, "ssh-keygen"), append([]string{"-q"}, args...)...))
}

// StartAgent runs an ssh-agent with the given keys until the test ends, and
// returns the path of its socket.
func StartAgent(t testing.TB, keys ...Key) string {
	t.Helper()
	// A test's own folder can have too long a path for a socket.
	dir, err := os.MkdirTemp("", "agent")
	check(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "socket")
	ctx, stop := context.WithCancel(context.Background())
	t.Cleanup(stop)
	agent := exec.CommandContext(ctx, labtest.Need(t, "ssh-agent"), "-D", "-a", socket)
	ready, err := agent.StdoutPipe()
	check(t, err)
	check(t, agent.Start())
	t.Cleanup(func() {
		stop()
		_ = agent.Wait()
	})
	// It prints the socket's name once it listens.
	_, err = ready.Read(make([]byte, 1))
	check(t, err)
	for _, key := range keys {
		add := exec.Command(labtest.Need(t, "ssh-add"), key.Path)
		add.Env = append(os.Environ(), "SSH_AUTH_SOCK="+socket)
		run(t, add)
	}
	return socket
}

func run(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%v: %v\n%s", cmd, err, out)
	}
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
