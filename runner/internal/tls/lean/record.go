package lean

import (
	"bytes"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
)

const (
	recordHeader  = 5
	maxPlaintext  = 1 << 14
	maxCiphertext = maxPlaintext + 256
	// maxMessage is what crypto/tls allows a certificate chain.
	maxMessage = 1 << 18
	// firstBuffer holds a hybrid flight with a classical certificate. It is no
	// larger because a stalled server has thousands of connections waiting.
	firstBuffer = 3 << 10
)

// records is the record layer. Its buffers outlive a connection.
type records struct {
	transport io.ReadWriter
	in, out   direction
	// received[taken:] has been read from the transport but not yet opened.
	received []byte
	taken    int
	// messages holds handshake bytes that are not yet a message given out.
	messages bytes.Buffer
	// pending holds records to be written.
	pending []byte
}

// fill reads until n bytes wait. It may overwrite the last record.
func (r *records) fill(n int) error {
	if len(r.received)-r.taken >= n {
		return nil
	}
	r.received, r.taken = append(r.received[:0], r.received[r.taken:]...), 0
	r.received = slices.Grow(r.received, max(n, firstBuffer)-len(r.received))
	for len(r.received) < n {
		have := len(r.received)
		got, err := r.transport.Read(r.received[have:cap(r.received)])
		if r.received = r.received[:have+got]; err != nil && have+got < n {
			if errors.Is(err, io.EOF) && have+got > 0 {
				return io.ErrUnexpectedEOF
			}
			return err
		}
	}
	return nil
}

// readRecord takes in one record. Handshake bytes go to r.messages, an alert is
// an error, and application data is returned, valid until the next call.
func (r *records) readRecord(handshaking bool) ([]byte, error) {
	if err := r.fill(recordHeader); err != nil {
		return nil, err
	}
	header := r.received[r.taken:][:recordHeader]
	kind, size := header[0], int(binary.BigEndian.Uint16(header[3:]))
	if kind < recordChangeCipherSpec || kind > recordData || header[1] != 3 || size > maxCiphertext {
		return nil, violation("%q does not begin a record", header)
	}
	if err := r.fill(recordHeader + size); err != nil {
		return nil, err
	}
	header, body := r.received[r.taken:][:recordHeader], r.received[r.taken+recordHeader:][:size]
	r.taken += recordHeader + size
	if handshaking && kind == recordChangeCipherSpec && string(body) == "\x01" {
		return nil, nil
	}
	if r.in.aead != nil {
		if kind != recordData {
			return nil, violation("a record of type %d is not encrypted", kind)
		}
		plain, err := r.in.aead.Open(body[:0], r.in.nextNonce(), body, header)
		if err != nil {
			return nil, violation("a record fails authentication")
		}
		if plain = bytes.TrimRight(plain, "\x00"); len(plain) == 0 {
			return nil, violation("a record has no type")
		}
		kind, body = plain[len(plain)-1], plain[:len(plain)-1]
	}
	switch {
	case len(body) > maxPlaintext:
		return nil, violation("a record holds %d bytes", len(body))
	case kind == recordHandshake && len(body) > 0:
		r.messages.Write(body)
		return nil, nil
	case kind == recordData && !handshaking && r.messages.Len() == 0:
		return body, nil
	case kind == recordAlert && len(body) == 2:
		return nil, alertError(body[1])
	}
	return nil, violation("a record of type %d is out of place", kind)
}

func alertError(description byte) error {
	const closeNotify, userCanceled = 0, 90
	switch description {
	case closeNotify:
		return io.EOF
	case userCanceled: // A close_notify is to follow.
		return nil
	}
	return fmt.Errorf("the server sent an alert: %w", tls.AlertError(description))
}

// takeMessage returns the next handshake message, with its header, or nil if
// it is not all here. The message is valid until the next record is read.
func (r *records) takeMessage() ([]byte, error) {
	if r.messages.Len() < messageHeader {
		return nil, nil
	}
	size := int(binary.BigEndian.Uint32(r.messages.Bytes()) & 0xffffff)
	if size > maxMessage {
		return nil, violation("a message has %d bytes", size)
	}
	if r.messages.Len() < messageHeader+size {
		return nil, nil
	}
	return r.messages.Next(messageHeader + size), nil
}

// readMessage waits for a message of the handshake, of one of the given types.
func (r *records) readMessage(types ...byte) ([]byte, error) {
	for {
		message, err := r.takeMessage()
		if message != nil {
			if !slices.Contains(types, message[0]) {
				return nil, violation("message %d is out of place", message[0])
			}
			return message, nil
		}
		if err == nil {
			_, err = r.readRecord(true)
		}
		if err != nil {
			return nil, err
		}
	}
}

// atBoundary checks that no message spans a change of keys (5.1).
func (r *records) atBoundary() error {
	if r.messages.Len() > 0 {
		return violation("a record goes on past a change of keys")
	}
	return nil
}

// queue adds data to the pending records, encrypted once there are keys.
func (r *records) queue(kind byte, version uint16, data []byte) {
	for part := range slices.Chunk(data, maxPlaintext) {
		if r.out.aead == nil {
			r.pending = append(append16(append(r.pending, kind), version, uint16(len(part))), part...)
			continue
		}
		size := len(part) + 1 + r.out.aead.Overhead()
		b := append16(append(slices.Grow(r.pending, recordHeader+size), recordData), version, uint16(size))
		header, plain := b[len(r.pending):], append(append(b[len(b):], part...), kind)
		r.out.aead.Seal(plain[:0], r.out.nextNonce(), plain, header)
		r.pending = b[:len(b)+size]
	}
}

func (r *records) flush() error {
	_, err := r.transport.Write(r.pending)
	r.pending = r.pending[:0]
	return err
}
