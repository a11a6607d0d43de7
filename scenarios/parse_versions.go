package scenarios

import (
	"crypto/sha256"
	"net/url"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/scenarios/catalog"
)

func libraryVersions(n *node, library catalog.Library) []Version {
	if library.InDistros() {
		return distinct(n, parseVersion)
	}
	return distinct(n, compiledVersion)
}

// compiledVersion reads the version of a program that is always built from source.
func compiledVersion(n *node) Version {
	v := parseVersion(n)
	if v.Distro {
		system := slices.DeleteFunc(catalog.Libraries(), func(l catalog.Library) bool { return !l.InDistros() })
		n.Failf("only %s can be the distro's; anything else is built from source (give a release such as 1.26.3)", strings.Join(each(system, catalog.Library.Name), " or "))
	}
	return v
}

func parseVersion(n *node) Version {
	if n.IsMap() {
		return customVersion(n)
	}
	text := strings.ToLower(n.Text(""))
	if text == "distro" {
		return Version{Distro: true}
	}
	if series, ok := strings.CutPrefix(text, "distro-"); ok && isSeries(series) {
		return Version{Distro: true, Number: series}
	}
	number := strings.TrimPrefix(text, "v")
	if !isSeries(number) && !isRelease(number) {
		n.Failf("%.60q is not a version (write a release such as 3.5.7, a series such as 3.5, distro or distro-3.0, or a list of these in brackets)", n.Text(""))
	}
	return Version{Number: number}
}

// customVersion reads a release that comes with its own address and hash.
func customVersion(n *node) Version {
	f := n.Fields("version!", "url!", "sha256!")
	v := Version{
		Number: strings.TrimPrefix(strings.ToLower(f["version"].Text("")), "v"),
		URL:    f["url"].Text(""),
		SHA256: strings.ToLower(f["sha256"].Text("")),
	}
	address, err := url.Parse(v.URL)
	switch {
	case n.Err() != nil:
	case !isRelease(v.Number):
		f["version"].Failf("%.60q is not a release (write all three numbers, as in 3.5.7)", v.Number)
	case err != nil || address.Host == "" || address.Scheme != "https" && address.Scheme != "http" || strings.Contains(v.URL, " "):
		f["url"].Failf("this is not the address of an archive (write https://HOST/PATH; for a file, pass its folder to --sources)")
	case address.User != nil:
		f["url"].Failf("the address contains a credential, which the results would record (download the archive and pass its folder to --sources)")
	case len(v.SHA256) != 2*sha256.Size || !hasOnly(v.SHA256, digits+"abcdef"):
		f["sha256"].Failf("%.80q is not a SHA-256 (give the 64 hex digits that sha256sum prints for the archive)", v.SHA256)
	}
	return v
}

func isSeries(text string) bool {
	major, minor, _ := strings.Cut(text, ".")
	return len(text) <= maxNameLength && hasOnly(major, digits) && hasOnly(minor, digits)
}

// isRelease admits a suffix, as in 1.1.1w and 3.6.0-beta1.
func isRelease(text string) bool {
	dot := strings.LastIndex(text, ".")
	return dot > 0 && validName(text) && isSeries(text[:dot]) && hasOnly(text[dot+1:dot+2], digits)
}
