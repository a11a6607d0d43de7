package scenarios

import "time"

// These limits lie well above real use. They turn a typo or a hostile file
// into an error before it costs time or memory.
const (
	maxNameLength = 40
	// maxDerivedName keeps a run's ID, which has two names, within a file's name.
	maxDerivedName = 100
	maxRawGroups   = 500
	// maxListed bounds builds, arms, experiments and the items of other lists.
	maxListed    = 200
	maxRuns      = 10_000
	maxRunSteps  = 10_000
	maxPlanSteps = 1_000_000
	// maxBlocks bounds the blocks of all interleaved runs together.
	maxBlocks = 200_000
	// maxInterleaved is how many servers a target has ports for in one run.
	maxInterleaved = 19
	maxRate        = 1_000_000
	maxWorkers     = 1024
	maxKeepalive   = 1_000_000
	maxLength      = 7 * 24 * time.Hour
	maxScale       = 1000
	maxCiphers     = 2000
	maxIssuers     = 4
	maxMixed       = 16
	maxWeight      = 10_000
	maxOccupied    = 10_000
	maxHandshakes  = 50_000
	maxRTT         = 2 * time.Second
	maxLossPct     = 50
	// minMTU is the least that every IPv4 host takes, and maxMTU the longest packet.
	minMTU, maxMTU = 576, 65535
	// maxSplit is the length of a TLS record.
	maxSplit   = 1 << 14
	maxTimeout = time.Hour
)
