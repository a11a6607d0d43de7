// Package survey tells who gets what from a server: it makes handshakes as several
// kinds of client, and notes the group that each gets, or that it is refused. It
// sends no application data.
package survey

import (
	"context"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

const (
	// parallelClients bounds the connections that are open at a time.
	parallelClients = 6
	maxTries        = 3
	// A server that is short of something also closes connections and sends alerts,
	// so one refusal is not believed.
	refusalsNeeded = 2
)

// Site is one server name on one listener.
type Site struct {
	// Listener names the listener in the answers, and Address is its host:port. Two
	// surveys are compared by Listener, so the address may differ between them.
	Listener, Address string
	// Name goes in the ClientHello, unless it is empty.
	Name string
}

// Take has every client ask every site. The timeout bounds each connection.
func Take(ctx context.Context, sites []Site, timeout time.Duration) ([]results.SurveyAnswer, error) {
	clients := scenarios.SurveyClients()
	if err := CheckOffers(clients...); err != nil {
		return nil, err
	}
	answers := make([]results.SurveyAnswer, len(sites)*len(clients))
	var asking errgroup.Group
	asking.SetLimit(parallelClients)
	for i := range answers {
		asking.Go(func() error {
			answers[i] = ask(ctx, clients[i%len(clients)], sites[i/len(clients)], timeout)
			return ctx.Err()
		})
	}
	if err := asking.Wait(); err != nil {
		return nil, err
	}
	return answers, nil
}

// ask tries until the client is served or clearly refused. A failure taken for a
// refusal would hide a lock-out before a change, and invent one after it.
func ask(ctx context.Context, client string, site Site, timeout time.Duration) results.SurveyAnswer {
	answer := results.SurveyAnswer{Listener: site.Listener, Name: site.Name, Client: client}
	var refusals int
	var failure string
	for range maxTries {
		switch h := Connect(ctx, client, site, timeout); {
		case h.Outcome == Failed:
			failure = h.Error
		case h.Outcome == Refused:
			if refusals++; refusals == refusalsNeeded {
				answer.Refused = true
				return answer
			}
		case refusals > 0:
			answer.Error = "the server refused it once, and then served it"
			return answer
		default:
			answer.Group = h.Group
			return answer
		}
	}
	answer.Error = fmt.Sprintf("no clear answer in %d tries: %s", maxTries, failure)
	return answer
}
