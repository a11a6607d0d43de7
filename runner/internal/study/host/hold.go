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

// Hold is a runner's lock on a host.
type Hold struct {
	host  *Host
	claim job.Claim
	// agent is the command line that starts it, without the token.
	agent []string
	// quit asks the keeper to let go, and ended says that it has.
	quit, ended chan struct{}
	cancel      context.CancelFunc
}

// Hold takes the host for who, or says who has it. It must come before any other
// use of h. From then on the host refuses h's commands once another runner has
// taken over, and lost is called. The hold lasts until Release, not until ctx ends.
func (h *Host) Hold(ctx context.Context, who owner.Holder, lost func(error)) (*Hold, error) {
	hold := &Hold{
		host: h, claim: job.Claim{Holder: who, Token: rand.Text(), Patience: silentTime},
		agent: h.command(job.CommandHold), quit: make(chan struct{}), ended: make(chan struct{}),
	}
	h.agent = append(h.agent, job.TokenFlag+hold.claim.Token)
	var keeping context.Context
	keeping, hold.cancel = context.WithCancel(context.WithoutCancel(ctx))
	first := make(chan error, 1)
	go func() {
		defer close(hold.ended)
		if err := hold.keep(keeping, func() { first <- nil }); !hold.claim.Again {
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
		hold.Release()
		return nil, err
	}
	return hold, nil
}

// keep claims the host, and again whenever the agent's listener ends.
func (hold *Hold) keep(ctx context.Context, granted func()) error {
	h, waiting := hold.host, false
	for {
		var grant job.Grant
		err := h.link.do(ctx, func(c *remote.Conn) (err error) {
			grant, err = hold.listen(ctx, c, granted)
			return err
		})
		_, unreached := errors.AsType[*remote.LinkError](err)
		switch {
		case hold.claim.Again && (unreached || grant.Token == hold.claim.Token):
		case hold.claim.Again && (err == nil || evicted(err)):
			return hold.replaced(grant.Holder)
		case err != nil:
			return err
		case grant.Holder.Dead() && hold.claim.Dead != grant.Token:
			hold.claim.Dead = grant.Token
			continue
		case grant.Silent < 2*beatTime || grant.Silent > 2*silentTime:
			return fmt.Errorf("%s: the lab is in use by %v; two runners would disturb each other, so wait for it or stop it (if it has died, its hold ends within %v)",
				h.Name, describe(grant.Holder), silentTime)
		case !waiting:
			waiting = true
			h.link.Say(fmt.Sprintf("%s: the lab is held by %v, which has gone silent; taking over after %v of silence", h.Name, describe(grant.Holder), silentTime))
		}
		select {
		case <-hold.quit:
			return nil
		case <-time.After(time.Second):
		}
	}
}

// listen makes one claim and, if it is granted, stays until the listener ends.
func (hold *Hold) listen(ctx context.Context, c *remote.Conn, granted func()) (grant job.Grant, err error) {
	claim, err := json.Marshal(hold.claim)
	if err != nil {
		return grant, err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	answerTime, stopClock := remote.WhileAwake(ctx, commandTime)
	defer stopClock()
	answered := context.AfterFunc(answerTime, cancel)
	r, w := io.Pipe()
	ran := make(chan error, 1)
	go func() {
		ran <- c.Run(ctx, remote.Command{Args: hold.agent, Stdin: io.MultiReader(bytes.NewReader(claim), beats{hold.quit, ctx.Done()}), Stdout: w})
		_ = w.Close()
	}()
	unread := json.NewDecoder(r).Decode(&grant)
	if grant.Token == hold.claim.Token {
		answered()
		if !hold.claim.Again {
			hold.claim.Again = true
			granted()
		}
	}
	_, _ = io.Copy(io.Discard, r)
	if err = <-ran; ctx.Err() != nil && unread != nil {
		err = &lateError{hold.host.Name, commandTime}
	} else if err == nil && unread != nil {
		err = fmt.Errorf("%s: the agent's answer to %s is damaged: %w", hold.host.Name, job.CommandHold, unread)
	}
	return grant, err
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

func (hold *Hold) replaced(by owner.Holder) error {
	cause := fmt.Sprintf("%v took over while this one was out of touch", describe(by))
	if by.PID == 0 {
		cause = "another pqlab has used it meanwhile, or " + hold.host.Dir + " was emptied"
	}
	return fmt.Errorf("%s: %w: %s; continue the study when the lab is free", hold.host.Name, ErrReplaced, cause)
}

// describe names a holder of which a host has told.
func describe(h owner.Holder) string { return remote.Printable(h.String()) }

// Check returns an error that matches ErrReplaced if the host is known to have changed hands.
func (hold *Hold) Check(ctx context.Context) error {
	err := hold.host.Run(ctx, commandTime, hold.host.command(job.CommandList)...)
	if !evicted(err) {
		return nil
	}
	var by owner.Holder
	if exit, ok := errors.AsType[*remote.ExitError](err); ok {
		_ = json.NewDecoder(strings.NewReader(exit.Stderr)).Decode(&by)
	}
	return hold.replaced(by)
}

// Release frees the host for another runner.
func (hold *Hold) Release() {
	close(hold.quit)
	select {
	case <-hold.ended:
	case <-time.After(2 * time.Second):
	}
	hold.cancel()
	<-hold.ended
}

// Abandon ends the link and leaves the host as it is.
func (h *Host) Abandon() { h.link.close() }

// Purge empties the host's build cache, and returns the bytes that this freed.
func (h *Host) Purge(ctx context.Context) (int64, error) {
	return ask[int64](ctx, h, job.CommandPurge, h.Cache)
}
