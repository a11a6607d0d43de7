package results

// Names of the measurements of a profiled run. All have the label "arm".
const (
	// ProfileSamples counts a server's samples. The label "event" has perf's name
	// for what triggered them, and "kernel" is "false" if they leave the kernel out.
	ProfileSamples = "profile_samples"
	// ProfileLibrary is the percentage that fell in the label "library".
	ProfileLibrary = "profile_library"
	// ProfileSymbol is the percentage that fell in the label "symbol" of a "library".
	ProfileSymbol = "profile_symbol"
	// ProfileCycles counts the server's cycles, where the CPU has a counter.
	ProfileCycles = "profile_cycles"
	// ProfileUnavailable stands in for the others. Its value is 1, and it has the
	// label "reason".
	ProfileUnavailable = "profile_unavailable"
)

// ProfileOpenSSL is the label "library" of libssl and libcrypto, however they are linked.
const ProfileOpenSSL = "OpenSSL"
