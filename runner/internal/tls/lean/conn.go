package lean

import "io"

// Conn is the plaintext side of a connection, for one goroutine at a time.
type Conn struct {
	client *Client
	records
	keys  schedule
	hello hello
	// scratch holds the message being made, or the shared secret.
	scratch []byte

	group      uint16
	resumed    bool
	resumption secret
	chain      [][]byte
	// unread is application data. err ends all reading once that is gone.
	unread []byte
	err    error
}

func newConn(c *Client) *Conn {
	return &Conn{client: c, keys: schedule{input: make([]byte, 0, 128)}}
}

func (c *Conn) reset(transport io.ReadWriter) {
	c.transport, c.in, c.out, c.unread, c.err = transport, direction{}, direction{}, nil, nil
	c.received, c.taken, c.pending = c.received[:0], 0, c.pending[:0]
	c.messages.Reset()
	c.chain = nil
}

// Release gives c's memory to a later connection, so c must not be used again.
// It sends nothing and leaves the transport open.
func (c *Conn) Release() {
	c.transport = nil
	c.client.spare.Put(c)
}

// Group is the code point of the group that was agreed.
func (c *Conn) Group() uint16 { return c.group }

// Resumed reports whether the server accepted a ticket.
func (c *Conn) Resumed() bool { return c.resumed }

// Chain is the certificates that the server sent, leaf first, if the client keeps
// them. Nothing has checked them, nor that the server holds the leaf's key.
func (c *Conn) Chain() [][]byte { return c.chain }

// Write sends p in one write to the transport.
func (c *Conn) Write(p []byte) (int, error) {
	c.queue(recordData, versionTLS12, p)
	if err := c.flush(); err != nil {
		return 0, err
	}
	return len(p), nil
}

// Read returns application data, and deals with the tickets and key updates
// that come before it. A close_notify is io.EOF. Every error is final.
func (c *Conn) Read(p []byte) (int, error) {
	for len(c.unread) == 0 && len(p) > 0 {
		if c.err != nil {
			return 0, c.err
		}
		if c.unread, c.err = c.readRecord(false); c.err == nil {
			c.err = c.handleMessages()
		}
	}
	n := copy(p, c.unread)
	c.unread = c.unread[n:]
	return n, nil
}

func (c *Conn) handleMessages() error {
	for {
		message, err := c.takeMessage()
		if message == nil {
			return err
		}
		switch body := message[messageHeader:]; message[0] {
		case typeNewSessionTicket:
			err = c.keepTicket(body)
		case typeKeyUpdate:
			err = c.updateKeys(body)
		default:
			err = violation("message %d is out of place", message[0])
		}
		if err != nil {
			return err
		}
	}
}

// updateKeys takes in a KeyUpdate (4.6.3) and answers it if it asks.
func (c *Conn) updateKeys(body []byte) error {
	if len(body) != 1 || body[0] > 1 {
		return violation("its KeyUpdate is malformed")
	}
	if err := c.atBoundary(); err != nil {
		return err
	}
	if err := c.in.update(&c.keys); err != nil || body[0] == 0 {
		return err
	}
	// The answer need only precede our next data, and goes out with it.
	if len(c.pending) > 0 {
		return nil
	}
	c.queue(recordHandshake, versionTLS12, []byte{typeKeyUpdate, 0, 0, 1, 0})
	return c.out.update(&c.keys)
}
