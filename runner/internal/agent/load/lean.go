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
	config := lean.Config{ServerName: target.ServerName, Resume: client.Resume}
	var err error
	if config.Groups, err = groupIDs(client.Groups); err != nil {
		return nil, err
	}
	if config.Shares, err = groupIDs(client.Shares); err != nil {
		return nil, err
	}
	made, err := lean.New(config)
	return leanDriver{made}, err
}

// groupIDs keeps the difference between nil and empty.
func groupIDs(names []string) ([]uint16, error) {
	if names == nil {
		return nil, nil
	}
	ids := []uint16{}
	for _, name := range names {
		id, ok := scenarios.GroupID(name)
		if !ok {
			return nil, fmt.Errorf("the %s driver cannot offer group %q; take it out of the client's groups and shares", scenarios.DriverLean, name)
		}
		ids = append(ids, id)
	}
	return ids, nil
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
