package builders

import "github.com/pqlab/pqlab/builders/internal/recipe"

// ReadBanner finds a server's version, and the TLS library that it runs with, in the
// output of nginx -V or haproxy -vv. Either is empty if the text does not say.
func ReadBanner(server, banner string) (version, tls string) {
	return recipe.ReadBanner(server, banner)
}
