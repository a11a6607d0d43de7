package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"time"
)

// settle lets nginx finish with a turn's last connection before its CPU is read.
const settle = 10 * time.Millisecond

// series is what one client's turns came to.
type series struct {
	// client and server have the CPU for a request, in µs, for each round.
	client, server []float64
	late           []time.Duration
}

func compare(ctx context.Context, o options, stdout, stderr io.Writer) error {
	measured := map[string]series{}
	var answered int
	description, err := withRig(ctx, o, stderr, func(r *rig) error {
		length := time.Duration((o.rounds+1)*len(o.clients)) * (o.turn + settle + lead)
		fmt.Fprintf(stderr, "measuring for about %v\n", length.Round(time.Second))
		random := rand.New(rand.NewPCG(o.seed, 0))
		clients := slices.Clone(o.clients)
		for round := range o.rounds + 1 {
			random.Shuffle(len(clients), func(i, j int) { clients[i], clients[j] = clients[j], clients[i] })
			for _, client := range clients {
				s, err := r.turn(client, order{Requests: o.turnRequests(), Rate: o.rate}, measured[client])
				if err != nil {
					return err
				}
				// The first round only warms up.
				if round > 0 {
					measured[client] = s
				}
			}
		}
		answered = r.answered
		return nil
	})
	if err != nil {
		return err
	}
	fmt.Fprintf(stdout, "%s\n%d rounds of %v turns at %d/s, seed %d\n", description, o.rounds, o.turn, o.rate, o.seed)
	fmt.Fprintf(stdout, "nginx logged a full %s handshake for all %d requests\n\n", hybrid, answered)
	return report(stdout, o, measured)
}

// turn runs one turn, and returns s with it added.
func (r *rig) turn(client string, o order, s series) (series, error) {
	before := r.server.Usage(false)
	out, err := r.ask(client, o)
	if err != nil {
		return s, err
	}
	time.Sleep(settle)
	after := r.server.Usage(false)
	if after.Coarse {
		return s, errors.New("nginx's CPU time is known only in ticks, too coarse for a turn; use a kernel that has /proc/PID/schedstat")
	}
	each := func(cpu time.Duration) float64 { return micros(cpu) / float64(out.Requests) }
	return series{
		client: append(s.client, each(out.CPU)),
		server: append(s.server, each(after.CPU-before.CPU)),
		late:   append(s.late, out.Late...),
	}, nil
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }
