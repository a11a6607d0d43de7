package builders

import (
	"slices"

	"github.com/pqlab/pqlab/builders/internal/recipe"
	"github.com/pqlab/pqlab/scenarios/catalog"
)

// Pinned lists the releases that pqlab knows by hash, newest first, of a server or library
// named as in the catalog. Any source may deliver these; others come only from apt.
func Pinned(program string) []string {
	var versions []string
	for _, pin := range recipe.Pins() {
		if pin.Name == program {
			versions = append(versions, pin.Version)
		}
	}
	slices.SortFunc(versions, func(a, b string) int { return catalog.CompareVersions(b, a) })
	return versions
}
