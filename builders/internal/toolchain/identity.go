// Package toolchain checks, installs and identifies what a build needs from
// the system.
package toolchain

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"

	"github.com/pqlab/pqlab/builders/internal/command"
	"github.com/pqlab/pqlab/builders/internal/store"
)

// Compiler is the program that compiles everything.
const Compiler = "cc"

// Identity is what the system contributes to a binary.
type Identity struct {
	// Compiler is the first line of the compiler's version.
	Compiler string
	// Facts change whenever the system would build a different binary.
	Facts []string
	// OpenSSL is the version of the system's headers, or empty without them.
	OpenSSL string
	// OpenSSLFacts change whenever the system's library does.
	OpenSSLFacts []string
}

// Identify describes this machine's toolchain.
func Identify(ctx context.Context) (Identity, error) {
	version, err := command.Executor{}.Run(ctx, Compiler, "--version")
	if err != nil {
		return Identity{}, fmt.Errorf("a working C compiler is needed: %w", err)
	}
	var id Identity
	id.Compiler, _, _ = strings.Cut(version, "\n")
	if id.Facts, err = libraries(ctx, "libc.so.6", "libpcre2-8.so"); err != nil {
		return Identity{}, err
	}
	id.Facts = append(id.Facts, id.Compiler, runtime.GOOS, runtime.GOARCH)
	// Without the header there are no macros, and no version.
	macros, _ := preprocess(ctx, "openssl/opensslv.h")
	if match := regexp.MustCompile(`OPENSSL_VERSION_TEXT\s+"OpenSSL (\S+)`).FindStringSubmatch(macros); match != nil {
		id.OpenSSL = match[1]
	}
	id.OpenSSLFacts, err = libraries(ctx, "libssl.so", "libcrypto.so")
	return id, err
}

// libraries returns the hashes of those libraries that the compiler finds.
func libraries(ctx context.Context, names ...string) ([]string, error) {
	var hashes []string
	for _, name := range names {
		path, err := command.Executor{}.Run(ctx, Compiler, "-print-file-name="+name)
		if err != nil {
			return nil, err
		}
		if path = strings.TrimSpace(path); !filepath.IsAbs(path) {
			continue
		}
		file, err := store.Identify(path)
		if err != nil {
			return nil, err
		}
		hashes = append(hashes, file.SHA256)
	}
	return hashes, nil
}

// preprocess returns the macros that a header defines.
func preprocess(ctx context.Context, header string, flags ...string) (string, error) {
	return command.Executor{}.Run(ctx, Compiler, append(flags, "-E", "-dM", "-include", header, "-x", "c", os.DevNull)...)
}
