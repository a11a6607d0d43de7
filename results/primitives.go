package results

// Names of the measurements of a run of primitives. Both have the labels
// "algorithm" and "operation".
const (
	// PrimitiveTime is the CPU time of one operation, in µs, in the pass that the
	// label "pass" counts from 1. The label "note" may say just what was timed.
	PrimitiveTime = "primitive_time"
	// PrimitiveUnsupported stands in for the passes of an operation that cannot
	// be timed. Its value is 1, and it has the label "reason".
	PrimitiveUnsupported = "primitive_unsupported"
)

// Values of the label "operation".
const (
	OpKeygen      = "keygen"
	OpEncapsulate = "encapsulate"
	OpDecapsulate = "decapsulate"
	// OpRespond is all that a TLS server does with a client's key share: it decodes
	// it, and then encapsulates, or makes a key and derives. Older records lack it.
	OpRespond = "respond"
	// OpDerive is one side's Diffie-Hellman, with both keys at hand.
	OpDerive = "derive"
	OpSign   = "sign"
	OpVerify = "verify"
)
