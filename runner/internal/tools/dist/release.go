package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/pqlab/pqlab/runner/internal/study/agentbin"
	"github.com/pqlab/pqlab/runner/internal/study/gobuild"
	"github.com/pqlab/pqlab/runner/internal/study/provenance"
)

const (
	programName = "pqlab"
	licenceName = "LICENSE"
)

func architectures() []string { return []string{"amd64", "arm64"} }

// file is one file of an archive or an installation.
type file struct {
	name string
	mode fs.FileMode
	data []byte
}

// release is one version of pqlab, to be compiled for any platform.
type release struct {
	provenance.Source
	checkout string
	// work is a temporary folder, until close.
	work string
	// shared is what every platform gets: the agents and the licence.
	shared []file
}

// newRelease compiles the agents of the checkout. version may be empty.
func newRelease(ctx context.Context, version string, out io.Writer) (r *release, err error) {
	checkout, ok := provenance.Checkout()
	if !ok {
		return nil, errors.New("there is no checkout of pqlab here; run make in one")
	}
	r = &release{checkout: checkout}
	if r.Source, err = provenance.Describe(ctx, checkout, version); err != nil {
		return nil, err
	}
	// It goes into file names and the linker's flags.
	if !regexp.MustCompile(`^\w[\w.+~-]*$`).MatchString(r.Version) {
		return nil, fmt.Errorf("version %q: expected letters, digits and . + ~ -, as in VERSION=v1.2.3", r.Version)
	}
	licence, err := os.ReadFile(filepath.Join(checkout, licenceName))
	if err != nil {
		return nil, err
	}
	if r.work, err = os.MkdirTemp("", "pqlab-dist-"); err != nil {
		return nil, err
	}
	fmt.Fprintf(out, "compiling pqlab %s\n", r.Version)
	for _, goarch := range architectures() {
		agent, err := r.compile(agentbin.FileName(goarch), func(path string) error {
			return agentbin.Compile(ctx, checkout, goarch, path)
		})
		if err != nil {
			r.close()
			return nil, err
		}
		r.shared = append(r.shared, agent)
	}
	r.shared = append(r.shared, file{licenceName, 0o644, licence})
	return r, nil
}

func (r *release) close() { _ = os.RemoveAll(r.work) }

// files returns all that a platform gets, the program last.
func (r *release) files(ctx context.Context, goos, goarch string) ([]file, error) {
	program, err := r.compile(programName, func(path string) error {
		return gobuild.Static(ctx, r.checkout, "./runner", gobuild.Env(goos, goarch), path, provenance.Stamp(r.Version, r.Commit)...)
	})
	return append(append([]file{}, r.shared...), program), err
}

// compile has build write a program in the work folder, and reads it.
func (r *release) compile(name string, build func(path string) error) (file, error) {
	path := filepath.Join(r.work, name)
	if err := build(path); err != nil {
		return file{}, err
	}
	data, err := os.ReadFile(path)
	return file{name, 0o755, data}, err
}

// write puts the file beneath dir by a rename, which spares a pqlab that is running.
func (f file) write(dir string) error {
	path := filepath.Join(dir, f.name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	temp, err := os.CreateTemp(filepath.Dir(path), ".pqlab-")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(f.data)
	if err := errors.Join(err, temp.Chmod(f.mode), temp.Close()); err != nil {
		return err
	}
	return os.Rename(temp.Name(), path)
}
