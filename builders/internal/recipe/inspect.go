package recipe

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/pqlab/pqlab/builders/internal/command"
	"github.com/pqlab/pqlab/builders/internal/source"
	"github.com/pqlab/pqlab/builders/internal/store"
	"github.com/pqlab/pqlab/results"
)

// inspect completes a record from the binary itself, and fails if the binary
// is not what the record says.
func inspect(ctx context.Context, binary string, record *results.Build) error {
	file, err := store.Identify(binary)
	if err != nil {
		return err
	}
	record.SHA256, record.Footprint.BinaryBytes = file.SHA256, file.Bytes
	banner, err := command.Runner{}.Run(ctx, binary, "-V")
	if err != nil {
		return err
	}
	loads, err := command.Runner{}.Run(ctx, "ldd", binary)
	if err != nil {
		return err
	}
	var shared []string
	for _, match := range regexp.MustCompile(`(?m)^\s*lib(?:ssl|crypto)\.so\S* => (.+) \(0x`).FindAllStringSubmatch(loads, -1) {
		library, err := store.Identify(match[1])
		if err != nil {
			return err
		}
		shared = append(shared, match[1])
		record.Footprint.Libraries = append(record.Footprint.Libraries, library)
	}
	record.LoadedTLS, err = check(*record, banner, shared)
	return err
}

// check compares the output of nginx -V and the paths of the shared TLS
// libraries with the record, and returns the TLS library that is running.
func check(record results.Build, banner string, shared []string) (string, error) {
	server := regexp.MustCompile(`nginx version: [^/\n]*/(\S+)`).FindStringSubmatch(banner)
	tls := regexp.MustCompile(`(?m)^built with (.+?)(?: \(running with (.+)\))?$`).FindStringSubmatch(banner)
	if server == nil || tls == nil {
		return "", fmt.Errorf("nginx -V does not name its version and TLS library: %q", banner)
	}
	if !same(record.Server.Version, server[1]) {
		return "", fmt.Errorf("the archive given as nginx %s holds nginx %s; correct the version in the matrix", record.Server.Version, server[1])
	}
	loaded := tls[1]
	if tls[2] != "" {
		loaded = tls[2]
	}
	distro := record.OpenSSL.From == source.Distro
	cure := "check that the version in the matrix is the archive's"
	if distro {
		cure = "look for a second OpenSSL on this system, or name a version in place of distro"
	}
	switch words := strings.Fields(loaded); {
	case len(words) < 2 || words[0] != "OpenSSL" || !same(record.OpenSSL.Version, words[1]):
		return "", fmt.Errorf("nginx should run with OpenSSL %s but runs with %s; %s", record.OpenSSL.Version, loaded, cure)
	case distro && len(shared) == 0:
		return "", fmt.Errorf("nginx should load the system's shared OpenSSL but loads none; %s", cure)
	case !distro && len(shared) > 0:
		return "", fmt.Errorf("nginx should contain OpenSSL %s but loads %s; check that the archive builds static libraries",
			record.OpenSSL.Version, strings.Join(shared, " and "))
	}
	return loaded, nil
}

// same lets users label a release of their own, as in 1.26.3-patched.
func same(named, reported string) bool {
	rest, ok := strings.CutPrefix(named, reported)
	return ok && (rest == "" || strings.ContainsAny(rest[:1], "-+~_"))
}
