package scenarios

import (
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"time"
)

const (
	// minScaledHandshakes and minScaledTiming are what scaling leaves of a trace and of
	// the time for an operation.
	minScaledHandshakes = 3
	minScaledTiming     = 50 * time.Millisecond
	// Traced handshakes start tracePace apart without waiting for each other. The
	// last is planned at tracedTrips round trips, and lossCost more with loss.
	tracePace   = 11 * time.Millisecond
	traceSetUp  = 300 * time.Millisecond
	tracedTrips = 9
	lossCost    = 3 * time.Second
)

// trace plans a run with a trace. Scaling changes the number of handshakes: a
// shorter round trip would change what is measured.
func (r *Run) trace(t Trace, link Link, timeScale float64) {
	t.Handshakes = min(max(int(math.Round(float64(t.Handshakes)*timeScale)), min(t.Handshakes, minScaledHandshakes)), maxHandshakes)
	r.Trace, r.Link = &t, &link
	r.Length = traceSetUp + cappedProduct(t.Handshakes, tracePace) + tracedTrips*link.RTT
	if link.LossPct > 0 {
		r.Length += lossCost
	}
}

// seeded gives the link of a trial. All arms and experiments get the same seed,
// and so meet the same losses. It fits the integers that any JSON reader keeps.
func (l Link) seeded(seed int64, trial int) *Link {
	sum := sha256.Sum256(fmt.Appendf(nil, "%d/link/%d", seed, trial))
	l.Seed = int64(binary.BigEndian.Uint64(sum[:])>>11) | 1
	return &l
}

// timePrimitives plans a run with primitives. A key exchange has three
// operations, and a signature two.
func (r *Run) timePrimitives(p Primitives, scaledTime time.Duration) {
	p.Time = max(scaledTime, min(p.Time, minScaledTiming))
	operations := 0
	for _, algorithm := range p.Algorithms {
		if operations += 2; !slices.Contains(signatureAlgorithms(), algorithm) {
			operations++
		}
	}
	r.Primitives, r.Length = &p, cappedProduct(operations*p.Passes, p.Time)
}
