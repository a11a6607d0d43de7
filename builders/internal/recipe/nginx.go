package recipe

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"

	"github.com/pqlab/pqlab/builders/internal/command"
	"github.com/pqlab/pqlab/builders/internal/source"
	"github.com/pqlab/pqlab/builders/internal/store"
	"github.com/pqlab/pqlab/results"
)

// Product is a server in the cache. Its record lacks a name and notes.
type Product struct {
	Record results.Build
	Binary string
	Logs   []string
}

// nginxFlags are the same for every build: ../openssl exists only when OpenSSL
// is built from source, and otherwise the compiler goes on to the system's.
// nginx makes warnings fatal, which would tie each release to the compilers of
// its day.
func nginxFlags() []string {
	return []string{
		"--prefix=" + prefix,
		"--with-http_ssl_module",
		"--with-http_v2_module",
		"--with-http_stub_status_module",
		"--with-threads",
		"--without-http_gzip_module",
		"--with-cc-opt=-I../openssl/include -Wno-error",
		"--with-ld-opt=-L../openssl/lib",
	}
}

// Nginx returns nginx linked with the chosen OpenSSL. Cached or not, the binary
// is asked what it is and what it loads.
func (w Workshop) Nginx(ctx context.Context, nginx, openssl source.Choice) (Product, error) {
	record := results.Build{Server: nginx.Source, OpenSSL: openssl.Source, Flags: nginxFlags(), Compiler: w.Toolchain.Compiler}
	logs := []string{logName(nginx)}
	linked := slices.Concat([]string{openssl.Version}, w.Toolchain.OpenSSLFacts)
	if openssl.From != source.Distro {
		record.OpenSSLFlags = opensslFlags(openssl.Version)
		logs = append(logs, logName(openssl))
		linked = []string{w.opensslEntry(openssl).Key}
	}
	reused := false
	dir, cached, err := w.Store.Ensure(ctx, w.entry(nginx, slices.Concat(record.Flags, linked)...), func(out, work string) (err error) {
		var lib library
		if openssl.From != source.Distro {
			if lib, err = w.openssl(ctx, openssl); err != nil {
				return err
			}
			reused = lib.cached
			if err := errors.Join(
				os.Symlink(lib.dir, filepath.Join(work, "openssl")),
				store.Copy(filepath.Join(out, logName(openssl)), filepath.Join(lib.dir, logName(openssl))),
			); err != nil {
				return err
			}
		}
		w.Store.Say("compiling " + source.Title(nginx.Name, nginx.Version) + " with " + source.Title(openssl.Name, openssl.Version))
		m, err := compileNginx(ctx, nginx, out, work)
		if err != nil {
			return err
		}
		m.Seconds += lib.seconds
		return store.WriteJSON(filepath.Join(out, measuredName), m)
	})
	if err != nil {
		return Product{}, err
	}
	var m measured
	if err := store.ReadJSON(filepath.Join(dir, measuredName), &m); err != nil {
		return Product{}, err
	}
	record.Seconds, record.Footprint.StrippedBytes, record.Cached = m.Seconds, m.StrippedBytes, cached || reused
	product := Product{Record: record, Binary: filepath.Join(dir, "nginx")}
	for _, log := range logs {
		product.Logs = append(product.Logs, filepath.Join(dir, log))
	}
	if err := inspect(ctx, product.Binary, &product.Record); err != nil {
		return Product{}, err
	}
	return product, nil
}

func compileNginx(ctx context.Context, nginx source.Choice, out, work string) (measured, error) {
	seconds, err := compile(ctx, nginx, out, work, append([]string{"./configure"}, nginxFlags()...), parallelMake())
	if err != nil {
		return measured{}, err
	}
	binary, stripped := filepath.Join(out, "nginx"), filepath.Join(work, "stripped")
	if err := os.Rename(filepath.Join(work, "src", "objs", "nginx"), binary); err != nil {
		return measured{}, err
	}
	if _, err := (command.Runner{}).Run(ctx, "strip", "-o", stripped, binary); err != nil {
		return measured{}, err
	}
	info, err := os.Stat(stripped)
	if err != nil {
		return measured{}, err
	}
	return measured{Seconds: seconds, StrippedBytes: info.Size()}, nil
}
