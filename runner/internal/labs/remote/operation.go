package remote

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"
)

// cleanupTimeout is how long a cancelled operation gets to signal its command or
// remove its temporary file before the caller goes on without it.
const cleanupTimeout = time.Second

// operation is one call on a connection. It is cancelled by the caller's context,
// by the connection's death and by a failure of the caller's reader or writer.
type operation struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
}

// do runs work, which may block on the connection, and names the host and what in
// its error.
func (c *Conn) do(ctx context.Context, what string, work func(operation) error) error {
	var op operation
	op.ctx, op.cancel = context.WithCancelCause(ctx)
	defer op.cancel(nil)
	defer context.AfterFunc(c.alive, func() { op.cancel(context.Cause(c.alive)) })()

	done := make(chan error, 1)
	go func() { done <- c.attempt(op, work) }()
	var err error
	select {
	case err = <-done:
	case <-op.ctx.Done():
		select {
		case err = <-done:
		case <-time.After(cleanupTimeout):
			err = context.Cause(op.ctx)
		}
	}
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		err = ctx.Err()
	}
	return hostError{c.name, fmt.Errorf("%s: %w", what, err)}
}

// attempt runs work and finds the true cause of its failure.
func (c *Conn) attempt(op operation, work func(operation) error) error {
	if op.ctx.Err() != nil {
		return context.Cause(op.ctx)
	}
	err := work(op)
	if err == nil {
		return nil
	}
	if op.ctx.Err() != nil {
		return context.Cause(op.ctx)
	}
	if _, exited := errors.AsType[*ExitError](err); exited {
		return err
	}
	// A dying connection surfaces as many different errors, so ask the connection itself.
	c.ping()
	if c.alive.Err() != nil {
		return context.Cause(c.alive)
	}
	return err
}

// source is the caller's reader, left alone once the operation is cancelled.
type source struct {
	op operation
	r  io.Reader
}

func (s source) Read(p []byte) (int, error) {
	if err := s.op.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.r.Read(p)
	if err != nil && err != io.EOF {
		s.op.cancel(err)
	}
	return n, err
}

// sink is the caller's writer, left alone once the operation is cancelled.
type sink struct {
	op operation
	w  io.Writer
}

func (s sink) Write(p []byte) (int, error) {
	if err := s.op.ctx.Err(); err != nil {
		return 0, err
	}
	n, err := s.w.Write(p)
	if err != nil {
		s.op.cancel(err)
	}
	return n, err
}
