package local

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/crypto/ssh"

	"github.com/pqlab/pqlab/infra/lab"
)

const (
	loginName    = "pqlab"
	loginTimeout = 30 * time.Second
	acceptPause  = 50 * time.Millisecond
)

// server is one host's SSH server. It admits one key, and offers commands and
// SFTP only: no shell, terminal or forwarding.
type server struct {
	home   string
	config *ssh.ServerConfig
	// forking is shared by a lab's servers; see process.start.
	forking  *sync.Mutex
	listener net.Listener
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// listen starts a server and returns the only way to log in to it.
func listen(home string, forking *sync.Mutex) (*server, lab.SSH, error) {
	config, login, err := freshKeys()
	if err != nil {
		return nil, lab.SSH{}, fmt.Errorf("make SSH keys: %w", err)
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return nil, lab.SSH{}, err
	}
	login.Address = listener.Addr().String()
	ctx, stop := context.WithCancel(context.Background())
	s := &server{home: home, config: config, forking: forking, listener: listener, stop: stop}
	s.running.Go(func() { s.accept(ctx) })
	return s, login, nil
}

func freshKeys() (*ssh.ServerConfig, lab.SSH, error) {
	host, _, err := newKey()
	if err != nil {
		return nil, lab.SSH{}, err
	}
	user, userPEM, err := newKey()
	if err != nil {
		return nil, lab.SSH{}, err
	}
	config := &ssh.ServerConfig{
		PublicKeyCallback: func(conn ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			if conn.User() != loginName || !bytes.Equal(key.Marshal(), user.PublicKey().Marshal()) {
				return nil, errors.New("unknown user or key")
			}
			return &ssh.Permissions{}, nil
		},
	}
	config.AddHostKey(host)
	hostKey := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(host.PublicKey())))
	return config, lab.SSH{User: loginName, PrivateKey: userPEM, HostKeys: []string{hostKey}}, nil
}

// newKey returns a key and its PEM form.
func newKey() (ssh.Signer, string, error) {
	_, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return nil, "", err
	}
	block, err := ssh.MarshalPrivateKey(private, "")
	if err != nil {
		return nil, "", err
	}
	signer, err := ssh.NewSignerFromKey(private)
	return signer, string(pem.EncodeToMemory(block)), err
}

// Close returns once every connection and command has ended.
func (s *server) Close() error {
	s.stop()
	err := s.listener.Close()
	s.running.Wait()
	return err
}

func (s *server) accept(ctx context.Context) {
	for {
		tcp, err := s.listener.Accept()
		switch {
		case err == nil:
			s.running.Go(func() { s.serveConn(ctx, tcp) })
		case ctx.Err() != nil:
			return
		default:
			// Running out of descriptors is transient.
			time.Sleep(acceptPause)
		}
	}
}

func (s *server) serveConn(ctx context.Context, tcp net.Conn) {
	defer tcp.Close()
	defer context.AfterFunc(ctx, func() { _ = tcp.Close() })()
	_ = tcp.SetDeadline(time.Now().Add(loginTimeout))
	_, channels, requests, err := ssh.NewServerConn(tcp, s.config)
	if err != nil {
		return
	}
	_ = tcp.SetDeadline(time.Time{})
	s.running.Go(func() { ssh.DiscardRequests(requests) })
	for offer := range channels {
		if offer.ChannelType() != "session" {
			_ = offer.Reject(ssh.Prohibited, "only sessions are served")
			continue
		}
		if channel, requests, err := offer.Accept(); err == nil {
			s.running.Go(func() { s.serveSession(channel, requests) })
		}
	}
}

// serveSession serves one command or one SFTP session, until the channel closes.
func (s *server) serveSession(channel ssh.Channel, requests <-chan *ssh.Request) {
	open, closed := context.WithCancel(context.Background())
	defer closed()
	started := false
	for request := range requests {
		var payload struct{ Text string }
		var work func()
		switch {
		case started || ssh.Unmarshal(request.Payload, &payload) != nil:
		case request.Type == "exec":
			work = func() { s.serveCommand(open, channel, payload.Text) }
		case request.Type == "subsystem" && payload.Text == "sftp":
			work = func() { s.serveFiles(channel) }
		}
		_ = request.Reply(work != nil, nil)
		if work != nil {
			started = true
			s.running.Go(work)
		}
	}
}

func (s *server) serveFiles(channel ssh.Channel) {
	defer channel.Close()
	if files, err := sftp.NewServer(channel, sftp.WithServerWorkingDirectory(s.home)); err == nil {
		_ = files.Serve()
	}
}
