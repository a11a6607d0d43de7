package results

// EventDisconnect is the end of one connection that an occupy step held. Its
// Step is that step, and its Detail one of the ways to end.
const EventDisconnect EventKind = "disconnect"

// The ways in which a held connection ends.
const (
	// EndClosed and EndReset mean that the server ended it.
	EndClosed = "closed"
	EndReset  = "reset"
	// EndReleased is the end of the step's hold time.
	EndReleased = "released"
	// EndOutlasted is the end of the run.
	EndOutlasted = "outlasted"
)

// The measurements that steps leave in a run. Each has the label "step", which
// counts from 1. Times are seconds from the run's start, on the target's clock.
const (
	// HeldMemory is the rise in the server's PSS, in bytes, from before an occupy
	// step until all its connections were held. Its label "group" is what they
	// negotiated. It is absent if they differed in that, or one had already ended.
	HeldMemory = "held_pss_bytes"
	// HeldEnded counts the connections that ended in the way of its label "end",
	// and HeldFirstEnd and HeldLastEnd say when.
	HeldEnded    = "held_ended"
	HeldFirstEnd = "held_first_end_s"
	HeldLastEnd  = "held_last_end_s"
	// Lingered is the seconds from the last signal of a swap with linger until the
	// processes that it replaced had all exited. If its label "end" is
	// EndOutlasted, the run ended first.
	Lingered = "lingered_s"
)
