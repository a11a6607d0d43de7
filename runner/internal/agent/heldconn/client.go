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

// stageTimeout bounds one connection's way to its stage.
const stageTimeout = 15 * time.Second

// unfinishedRequest lacks only its last empty line. Servers keep its path out of
// their access logs.
const unfinishedRequest = "GET /check HTTP/1.1\r\nHost: " + builders.ServerName + "\r\n"

// Client makes connections to one server, with the lean TLS 1.3 client.
type Client struct {
	address string
	tls     *lean.Client
}

// NewClient offers the client's groups and shares to the server at address. It never resumes.
func NewClient(address string, client scenarios.Client) (*Client, error) {
	client.Resume = false
	tls, err := lean.ForClient(client, builders.ServerName)
	return &Client{address, tls}, err
}

// connect takes one connection to the stage.
func (c *Client) connect(ctx context.Context, stage string) (*net.TCPConn, *lean.Conn, error) {
	dialer := net.Dialer{Timeout: stageTimeout, KeepAlive: -1}
	dialled, err := dialer.DialContext(ctx, "tcp", c.address)
	if err != nil {
		return nil, nil, err
	}
	conn := dialled.(*net.TCPConn)
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	// Ending with a reset leaves no port in TIME_WAIT. These calls fail only on a
	// closed connection, as the next read or write will.
	_ = conn.SetLinger(0)
	_ = conn.SetDeadline(time.Now().Add(stageTimeout))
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
		transport = dropFinished{transport}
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

// dropFinished drops any write with an encrypted record. The client then reads and checks
// the server's whole flight, but its Finished never leaves.
type dropFinished struct{ io.ReadWriter }

func (m dropFinished) Write(p []byte) (int, error) {
	const header, encrypted = 5, 23
	for at := 0; at+header <= len(p); at += header + int(binary.BigEndian.Uint16(p[at+3:])) {
		if p[at] == encrypted {
			return len(p), nil
		}
	}
	return m.ReadWriter.Write(p)
}
