package nginxconf

import "fmt"

// These limits bound the time and memory that a config takes.
const (
	// maxDepth bounds the nesting of blocks and includes.
	maxDepth = 100
	// maxDirectives and maxWords count each file once, and maxExpanded as often as it is included.
	maxDirectives, maxWords, maxExpanded = 1_000_000, 3_000_000, 2_000_000
	maxFiles                             = 100_000
	// maxMatches bounds how often a file's name is held against a pattern.
	maxMatches = 5_000_000
)

// usage is what a config has taken of its limits.
type usage struct{ directives, words, expanded, matches int }

const (
	shrinkMaps = "delete the entries of its largest map and geo blocks, which pqlab does not need"
	fewerSites = "give a config with fewer sites"
)

func overLimit(limit int, what, cure string) error {
	return fmt.Errorf("the config has more than the limit of %d %s (%s)", limit, what, cure)
}
