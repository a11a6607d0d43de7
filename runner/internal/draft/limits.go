package draft

import (
	"fmt"

	"github.com/pqlab/pqlab/runner/internal/nginxconf"
)

// These limits, and those of package nginxconf, keep a draft linear in time and under
// MemoryLimit. They lie well above a server with thousands of sites.
const (
	// MaxInput is the most bytes in all files together.
	MaxInput = 32 << 20
	// MemoryLimit is what the garbage collector should be told, lest it double the heap.
	MemoryLimit = 230 << 20

	maxLines            = 2_000_000
	maxCertificateBytes = 1 << 20
	// maxBuildInfoLines and maxFlagBytes bound the output of nginx -V.
	maxBuildInfoLines, maxFlagBytes = 10_000, 256 << 10
	// maxListens counts each server once for each of its addresses.
	maxListens = 100_000
	// maxSettings bounds the TLS directives of one block, and maxListBytes a list of groups.
	maxSettings, maxListBytes = 200, 2000
)

func overLimit(at nginxconf.Place, limit int, what string) error {
	return fmt.Errorf("%s: this is beyond the limit of %d %s (give a config with fewer)", place(at), limit, what)
}
