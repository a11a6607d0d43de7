package heldconn

import (
	"bufio"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/runner/internal/tls/lean"
	"github.com/pqlab/pqlab/scenarios"
)

// patience bounds one connection's way to its stage.
const patience = 15 * time.Second

// unfinishedRequest lacks only its last empty line. Servers keep its path out of
// their access logs.
const unfinishedRequest = "GET /check HTTP/1.1\r\nHost: " + builders.ServerName + "\r\n"

// Client makes connections to one server, with the lean TLS 1.3 client.
type Client struct {
	address string
	tls     *lean.Client
}

// NewClient offers the groups and shares of offer to the server at address.
func NewClient(address string, offer scenarios.Client) (*Client, error) {
	config := lean.Config{ServerName: builders.ServerName}
	var err error
	if config.Groups, err = codePoints(offer.Groups); err != nil {
		return nil, err
	}
	if config.Shares, err = codePoints(offer.Shares); err != nil {
		return nil, err
	}
	tls, err := lean.New(config)
	return &Client{address, tls}, err
}

// codePoints keeps the difference between nil and empty.
func codePoints(groups []string) ([]uint16, error) {
	if groups == nil {
		return nil, nil
	}
	ids := make([]uint16, len(groups))
	for i, group := range groups {
		var known bool
		if ids[i], known = scenarios.GroupID(group); !known {
			return nil, fmt.Errorf("group %q cannot be offered; take it out of the client's groups and shares", group)
		}
	}
	return ids, nil
}

// connect takes one connection to the stage.
func (c *Client) connect(ctx context.Context, stage string) (*net.TCPConn, *lean.Conn, error) {
	dialer := net.Dialer{Timeout: patience, KeepAlive: -1}
	dialled, err := dialer.DialContext(ctx, "tcp", c.address)
	if err != nil {
		return nil, nil, err
	}
	conn := dialled.(*net.TCPConn)
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	// Ending with a reset leaves no port in TIME_WAIT. These calls fail only on a
	// closed connection, as the next read or write will.
	_ = conn.SetLinger(0)
	_ = conn.SetDeadline(time.Now().Add(patience))
	session, err := c.advance(conn, stage)
	if err != nil {
		_ = conn.Close()
		return nil, nil, err
	}
	_ = conn.SetDeadline(time.Time{})
	return conn, session, nil
}

func (c *Client) advance(transport io.ReadWriter, stage string) (*lean.Conn, error) {
	if stage == scenarios.StageHandshake {
		transport = mute{transport}
	}
	session, err := c.tls.Handshake(transport)
	if err != nil {
		return nil, fmt.Errorf("handshake: %w (these connections need %s and one of the client's groups)", err, scenarios.TLS13)
	}
	switch stage {
	case scenarios.StageHandshake:
	case scenarios.StageRequest:
		_, err = io.WriteString(session, unfinishedRequest)
	case scenarios.StageBody:
		err = fetch(session, "Content-Length: 1000000\r\n")
	case scenarios.StageIdle:
		err = fetch(session, "")
	default:
		err = fmt.Errorf("there is no stage %q", stage)
	}
	return session, err
}

// fetch sends a whole head, with any further headers, and reads the response.
func fetch(session io.ReadWriter, headers string) error {
	if _, err := io.WriteString(session, unfinishedRequest+headers+"\r\n"); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(session), nil)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("the server answered with status %d", response.StatusCode)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// mute drops any write with an encrypted record. The client then reads and checks
// the server's whole flight, but its Finished never leaves.
type mute struct{ io.ReadWriter }

func (m mute) Write(p []byte) (int, error) {
	const header, encrypted = 5, 23
	for at := 0; at+header <= len(p); at += header + int(binary.BigEndian.Uint16(p[at+3:])) {
		if p[at] == encrypted {
			return len(p), nil
		}
	}
	return m.ReadWriter.Write(p)
}
