package builders

import "github.com/pqlab/pqlab/builders/internal/recipe"

// LeftOut is a flag of nginx's configure that pqlab does not build with. For a
// compiler or linker option it has that word alone, as in --with-cc-opt=-m64.
type LeftOut struct {
	Flag string
	// Reason is a lower-case phrase, the same for all flags of a kind.
	Reason string
}

// SortNginxFlags splits the arguments of nginx's configure, without the shell's
// quotes, into those that a build's Configure may hold and the rest. Of
// --with-cc-opt and --with-ld-opt it keeps the options that are safe.
func SortNginxFlags(flags []string) (kept []string, leftOut []LeftOut) {
	kept, refused := recipe.SortNginxFlags(flags)
	for _, flag := range refused {
		leftOut = append(leftOut, LeftOut(flag))
	}
	return kept, leftOut
}
