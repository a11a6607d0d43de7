package load

import (
	"fmt"
	"net"

	"github.com/pqlab/pqlab/runner/internal/tls/lean"
	"github.com/pqlab/pqlab/scenarios"
)

// leanDriver is pqlab's own client, which believes any certificate.
type leanDriver struct {
	client *lean.Client
}

func newLeanDriver(client scenarios.Client, target Target) (driver, error) {
	if client.Protocol != "" && client.Protocol != scenarios.TLS13 {
		return nil, fmt.Errorf("the %s driver cannot speak %s; use the %s driver", scenarios.DriverLean, client.Protocol, scenarios.DriverGo)
	}
	made, err := lean.ForClient(client, target.ServerName)
	return leanDriver{made}, err
}

func (d leanDriver) handshake(tcp net.Conn) (session, error) {
	conn, err := d.client.Handshake(tcp)
	if err != nil {
		return session{}, err
	}
	return session{ReadWriter: conn, group: scenarios.GroupName(conn.Group()), protocol: scenarios.TLS13, resumed: conn.Resumed()}, nil
}

// release lets the driver reuse the session's memory.
func (s *session) release() {
	if conn, ok := s.ReadWriter.(*lean.Conn); ok {
		s.ReadWriter = nil
		conn.Release()
	}
}
