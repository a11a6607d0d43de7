package host

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/pqlab/pqlab/runner/internal/job"
	"github.com/pqlab/pqlab/runner/internal/job/owner"
	"github.com/pqlab/pqlab/runner/internal/labs/remote"
)

// A holder is heard every beatTime. After two beats missed a rival waits to see
// whether it is dead, which it is after silentTime.
const (
	beatTime   = 5 * time.Second
	silentTime = 45 * time.Second
)

// ErrReplaced means that another runner took the host while this one was away.
var ErrReplaced = errors.New("this runner has lost its hold on the lab")

// Lease is a runner's lock on a host.
type Lease struct {
	host    *Host
	request job.LeaseRequest
	// agent is the command line that starts it, without the token.
	agent []string
	// quit asks the keeper to let go, and ended says that it has.
	quit, ended chan struct{}
	cancel      context.CancelFunc
}

// Lease takes the host for who, or says who has it. It must come before any other
// use of h. From then on the host refuses h's commands once another runner has
// taken over, and lost is called. The lease lasts until Release, not until ctx ends.
func (h *Host) Lease(ctx context.Context, who owner.Holder, lost func(error)) (*Lease, error) {
	l := &Lease{
		host: h, request: job.LeaseRequest{Holder: who, Token: rand.Text(), Timeout: silentTime},
		agent: h.command(job.CommandLease), quit: make(chan struct{}), ended: make(chan struct{}),
	}
	h.agent = append(h.agent, job.TokenFlag+l.request.Token)
	var keeping context.Context
	keeping, l.cancel = context.WithCancel(context.WithoutCancel(ctx))
	first := make(chan error, 1)
	go func() {
		defer close(l.ended)
		if err := l.keep(keeping, func() { first <- nil }); !l.request.Renew {
			first <- err
		} else if err != nil && keeping.Err() == nil {
			lost(err)
		}
	}()
	var err error
	select {
	case err = <-first:
	case <-ctx.Done():
		err = context.Cause(ctx)
	}
	if err != nil {
		l.Release()
		return nil, err
	}
	return l, nil
}

// keep requests the lease, and again whenever the agent's listener ends.
func (l *Lease) keep(ctx context.Context, granted func()) error {
	h, waiting := l.host, false
	for {
		var reply job.LeaseReply
		err := h.link.do(ctx, func(c *remote.Conn) (err error) {
			reply, err = l.listen(ctx, c, granted)
			return err
		})
		_, unreached := errors.AsType[*remote.LinkError](err)
		switch {
		case l.request.Renew && (unreached || reply.Token == l.request.Token):
		case l.request.Renew && (err == nil || evicted(err)):
			return l.replaced(reply.Holder)
		case err != nil:
			return err
		case reply.Holder.Dead() && l.request.Dead != reply.Token:
			l.request.Dead = reply.Token
			continue
		case reply.Silent < 2*beatTime || reply.Silent > 2*silentTime:
			return fmt.Errorf("%s: the lab is in use by %v; two runners would disturb each other, so wait for it or stop it (if it has died, its hold ends within %v)",
				h.Name, describe(reply.Holder), silentTime)
		case !waiting:
			waiting = true
			h.link.Say(fmt.Sprintf("%s: the lab is held by %v, which has gone silent; taking over after %v of silence", h.Name, describe(reply.Holder), silentTime))
		}
		select {
		case <-l.quit:
			return nil
		case <-time.After(time.Second):
		}
	}
}

// listen makes one request and, if it is granted, stays until the listener ends.
func (l *Lease) listen(ctx context.Context, c *remote.Conn, granted func()) (reply job.LeaseReply, err error) {
	request, err := json.Marshal(l.request)
	if err != nil {
		return reply, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answerTime, stopClock := remote.WhileAwake(ctx, commandTime)
	defer stopClock()
	answered := context.AfterFunc(answerTime, cancel)
	r, w := io.Pipe()
	ran := make(chan error, 1)
	go func() {
		ran <- c.Run(ctx, remote.Command{Args: l.agent, Stdin: io.MultiReader(bytes.NewReader(request), beats{l.quit, ctx.Done()}), Stdout: w})
		_ = w.Close()
	}()
	unread := json.NewDecoder(r).Decode(&reply)
	if reply.Token == l.request.Token {
		answered()
		if !l.request.Renew {
			l.request.Renew = true
			granted()
		}
	}
	_, _ = io.Copy(io.Discard, r)
	if err = <-ran; ctx.Err() != nil && unread != nil {
		err = &lateError{l.host.Name, commandTime}
	} else if err == nil && unread != nil {
		err = fmt.Errorf("%s: the agent's answer to %s is damaged: %w", l.host.Name, job.CommandLease, unread)
	}
	return reply, err
}

// beats gives a byte every beatTime, until either channel is closed.
type beats struct{ quit, done <-chan struct{} }

func (b beats) Read(p []byte) (int, error) {
	select {
	case <-time.After(beatTime):
		return copy(p, "\n"), nil
	case <-b.quit:
	case <-b.done:
	}
	return 0, io.EOF
}

// evicted recognises the agent's refusal, and the shell's when a later runner
// has finished and removed the agent.
func evicted(err error) bool {
	exit, ok := errors.AsType[*remote.ExitError](err)
	return ok && (exit.Status == job.StatusReplaced || exit.Status == notFound)
}

func (l *Lease) replaced(by owner.Holder) error {
	cause := fmt.Sprintf("%v took over while this one was out of touch", describe(by))
	if by.PID == 0 {
		cause = "another pqlab has used it meanwhile, or " + l.host.Dir + " was emptied"
	}
	return fmt.Errorf("%s: %w: %s; continue the study when the lab is free", l.host.Name, ErrReplaced, cause)
}

// describe names a holder of which a host has told.
func describe(h owner.Holder) string { return remote.Printable(h.String()) }

// Check returns an error that matches ErrReplaced if the host is known to have changed hands.
func (l *Lease) Check(ctx context.Context) error {
	err := l.host.Run(ctx, commandTime, l.host.command(job.CommandList)...)
	if !evicted(err) {
		return nil
	}
	var by owner.Holder
	if exit, ok := errors.AsType[*remote.ExitError](err); ok {
		_ = json.NewDecoder(strings.NewReader(exit.Stderr)).Decode(&by)
	}
	return l.replaced(by)
}

// Release frees the host for another runner.
func (l *Lease) Release() {
	close(l.quit)
	select {
	case <-l.ended:
	case <-time.After(2 * time.Second):
	}
	l.cancel()
	<-l.ended
}

// Abandon ends the link and leaves the host as it is.
func (h *Host) Abandon() { h.link.close() }

// Purge empties the host's build cache, and returns the bytes that this freed.
func (h *Host) Purge(ctx context.Context) (int64, error) {
	return ask[int64](ctx, h, job.CommandPurge, h.Cache)
}
