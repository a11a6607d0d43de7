package recipe

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/pqlab/pqlab/builders/internal/command"
	"github.com/pqlab/pqlab/builders/internal/source"
	"github.com/pqlab/pqlab/builders/internal/store"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios/catalog"
)

// bannerTimeout bounds the wait for a supplied binary to print its version.
const bannerTimeout = time.Minute

// Supplied copies a supplied binary into the cache, and records what it says of
// itself there.
func Supplied(ctx context.Context, cache store.Store, path string) (Product, error) {
	file, err := Examine(path)
	if err != nil {
		return Product{}, err
	}
	if file.Arch != runtime.GOARCH {
		return Product{}, fmt.Errorf("the binary is for %s and this host is %s; supply one for %[2]s", file.Arch, runtime.GOARCH)
	}
	s, err := serverNamed(file.Server)
	if err != nil {
		return Product{}, err
	}
	entry := store.Entry{Key: filepath.Join("builds", results.FromSupplied+"-"+store.Digest(file.SHA256)), Title: "supplied " + s.title()}
	dir, _, err := cache.Ensure(ctx, entry, func(out, work string) error { return copySupplied(ctx, file, path, out, work) })
	if err != nil {
		return Product{}, err
	}
	product := Product{Binary: filepath.Join(dir, file.Server)}
	shared, err := file.libraries(ctx, product.Binary)
	if err != nil {
		return Product{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, bannerTimeout)
	defer cancel()
	banner, err := command.Executor{Dir: dir, Env: []string{"OPENSSL_CONF=" + os.DevNull}}.Run(ctx, product.Binary, s.versionFlag)
	if err != nil {
		return Product{}, fmt.Errorf("the binary does not run here: %s\nbuild it for this host's system and processor", err.Error())
	}
	record, err := s.describe(banner, shared)
	if err != nil {
		return Product{}, err
	}
	var stats buildStats
	info, err := os.Stat(product.Binary)
	if err := errors.Join(err, store.ReadJSON(filepath.Join(dir, statsFile), &stats)); err != nil {
		return Product{}, err
	}
	if stats.StrippedBytes == 0 {
		stats.StrippedBytes = info.Size()
		record.Notes = append(record.Notes, "strip was missing or failed, so the stripped size is the size as supplied")
	}
	record.Server.Name, record.SHA256 = file.Server, file.SHA256
	record.Footprint = results.Footprint{BinaryBytes: info.Size(), StrippedBytes: stats.StrippedBytes}
	record.Footprint.Libraries, err = hashFiles(shared)
	product.Record = record
	return product, err
}

// copySupplied fills a supplied binary's entry in the cache.
func copySupplied(ctx context.Context, file Examined, path, out, work string) error {
	binary := filepath.Join(out, file.Server)
	if err := errors.Join(store.Copy(binary, path), os.Chmod(binary, 0o755)); err != nil {
		return err
	}
	if copied, err := store.Identify(binary); err != nil {
		return err
	} else if copied.SHA256 != file.SHA256 {
		return fmt.Errorf("%s changed while it was read; try again once it is built", path)
	}
	// A host that compiles nothing need not have strip.
	size, _ := strippedSize(ctx, binary, work)
	return errors.Join(ctx.Err(), store.WriteJSON(filepath.Join(out, statsFile), buildStats{StrippedBytes: size}))
}

// libraries checks that this host has all that the binary loads, and returns
// the paths of the TLS libraries among them.
func (e Examined) libraries(ctx context.Context, binary string) ([]string, error) {
	if e.loader == "" {
		return nil, nil
	}
	const cure = "build the binary on the same system as the target's"
	if _, err := os.Stat(e.loader); err != nil {
		return nil, fmt.Errorf("the binary needs the loader %s, which this host lacks, so it is for another C library; %s", e.loader, cure)
	}
	loads, err := command.Executor{}.Run(ctx, "ldd", binary)
	var missing []string
	for _, match := range regexp.MustCompile(`(?m)^\s*(\S+) => not found`).FindAllStringSubmatch(loads, -1) {
		missing = append(missing, match[1])
	}
	if slices.Sort(missing); len(missing) > 0 {
		return nil, fmt.Errorf("the binary loads %s, which this host lacks; install that on the target, or link it statically", strings.Join(slices.Compact(missing), " and "))
	}
	if match := regexp.MustCompile("([^/\\s]+): version `(\\S+)' not found").FindStringSubmatch(loads); match != nil {
		return nil, fmt.Errorf("the binary needs a %s with %s, and this host's is older; %s, or link that library statically", match[1], match[2], cure)
	}
	return tlsLibraries(loads), err
}

// describe makes a record from a supplied server's banner and the paths of its
// shared TLS libraries, and fails if pqlab could not drive it.
func (s server) describe(banner string, shared []string) (results.Build, error) {
	version, tls := s.readBanner(banner)
	if version == "" {
		return results.Build{}, fmt.Errorf("the binary does not answer %s as %s does, but with %.200q; name the server's own program", s.versionFlag, s.title(), banner)
	}
	if catalog.CompareVersions(version, s.oldest) < 0 {
		return results.Build{}, fmt.Errorf("the binary is %s %s, and pqlab's config needs %s or later to log each connection's group; supply a newer one", s.title(), version, s.oldest)
	}
	record := results.Build{Server: results.Source{Version: version, From: results.FromSupplied}}
	if s.flagsIn != nil {
		var err error
		if record.Flags, err = s.flagsIn(banner); err != nil {
			return results.Build{}, err
		}
	}
	if tls == "" {
		return results.Build{}, fmt.Errorf("the binary names no TLS library when run with %s; build it with TLS", s.versionFlag)
	}
	if match := regexp.MustCompile(`(?m)^(?:built by|Built with \w+ compiler version) (.+)$`).FindStringSubmatch(banner); match != nil {
		record.Compiler = strings.TrimSpace(match[1])
	}
	record.LoadedTLS = strings.TrimSpace(tls)
	library, libraryVersion := catalog.Identify(record.LoadedTLS)
	record.OpenSSL = results.Source{Name: library.Name(), Version: libraryVersion, From: results.FromSupplied}
	if library != catalog.OpenSSL() || libraryVersion == "" {
		// The field is named openssl, so a bare number would be taken for OpenSSL's.
		record.OpenSSL.Version = record.LoadedTLS
	}
	system := regexp.MustCompile(`^(?:/usr)?/lib(?:64)?/(?:[^/]+-linux-[^/]+/)?[^/]+$`)
	if len(shared) > 0 && !slices.ContainsFunc(shared, func(path string) bool { return !system.MatchString(path) }) {
		record.OpenSSL.From = source.Distro
	}
	if built := regexp.MustCompile(`(?m)^[Bb]uilt with (?:(?:OpenSSL|SSL library) version : )?(\S+) (\d+\.\d+)\.`).FindStringSubmatch(banner); built != nil &&
		built[1] == library.Title() && libraryVersion != "" && !catalog.SameSeries(libraryVersion, built[2]) {
		record.Notes = append(record.Notes, fmt.Sprintf("it was built with %s, but on the target it loads %s", library.Release(built[2]), libraryVersion))
	}
	return record, nil
}
