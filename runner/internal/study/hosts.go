package study

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/pqlab/pqlab/infra/lab"
	"github.com/pqlab/pqlab/runner/internal/host"
	"github.com/pqlab/pqlab/runner/internal/progress"
)

// tidyTime bounds each piece of tidying, which goes on after an interrupt.
const tidyTime = 75 * time.Second

// Access is how to reach a lab.
type Access struct {
	Lab lab.Lab
	// Warnings about the lab are recorded with it.
	Warnings []string
	// Cache is pqlab's cache folder on this machine.
	Cache   string
	Display *progress.Display
	// Diagnose, which may be nil, explains hosts that cannot be reached, or
	// returns nil.
	Diagnose func(context.Context) error
}

// hosts is a lab with the agent on both its hosts.
type hosts struct {
	target, load *host.Host
	display      *progress.Display
}

func openHosts(ctx context.Context, a Access) (*hosts, error) {
	a.Display.Busy("installing the agent")
	options := host.Options{Cache: a.Cache, Diagnose: a.Diagnose, Say: func(line string) { a.Display.Say("%s", line) }}
	if a.Lab.Tunable {
		options.Boot = bootTime
	}
	h := &hosts{display: a.Display}
	var err error
	if h.target, err = host.Open(ctx, "target", a.Lab.Target, options); err != nil {
		return nil, err
	}
	if h.load, err = host.Open(ctx, "load", a.Lab.Load, options); err != nil {
		h.tidy(ctx, h.target.Close)
		return nil, err
	}
	return h, nil
}

func (h *hosts) both() []*host.Host { return []*host.Host{h.load, h.target} }

func (h *hosts) close(ctx context.Context) {
	for _, each := range h.both() {
		h.tidy(ctx, each.Close)
	}
}

// remove ends a job on the given hosts, even if ctx has ended.
func (h *hosts) remove(ctx context.Context, id string, on ...*host.Host) {
	for _, each := range on {
		h.tidy(ctx, func(ctx context.Context) error { return each.Remove(ctx, id) })
	}
}

func (h *hosts) tidy(ctx context.Context, op func(context.Context) error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTime)
	defer cancel()
	if err := op(ctx); err != nil {
		h.display.Say("warning: could not tidy up (%v); jobs end by themselves, and `pqlab clean` removes their files", err)
	}
}

// Clean stops every job on a lab and removes the agent. Build caches stay. It
// returns the number of jobs that it removed.
func Clean(ctx context.Context, access Access) (int, error) {
	h, err := openHosts(ctx, access)
	if err != nil {
		return 0, err
	}
	defer h.close(ctx)
	removed := 0
	for _, each := range h.both() {
		jobs, listErr := each.Jobs(ctx)
		err = errors.Join(err, listErr)
		for _, state := range jobs {
			if failed := each.Remove(ctx, state.ID); failed != nil {
				err = errors.Join(err, failed)
			} else {
				removed++
			}
		}
	}
	return removed, err
}

// checkFree refuses a lab where a job other than ours still runs, and returns
// those of ours that an earlier runner left.
func (h *hosts) checkFree(ctx context.Context, ours func(id string) bool) (left map[string]bool, err error) {
	left = map[string]bool{}
	for _, each := range h.both() {
		jobs, err := each.Jobs(ctx)
		if err != nil {
			return nil, err
		}
		for _, state := range jobs {
			if ours(state.ID) {
				left[state.ID] = true
			} else if state.Running {
				return nil, fmt.Errorf("%s: job %s of another study is running, and the two would disturb each other; wait for it, or stop it with `pqlab clean`", each.Name, state.ID)
			}
		}
	}
	return left, nil
}
