package toolchain

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/pqlab/pqlab/builders/internal/command"
)

// Need is something that a build requires, and the packages that provide it.
type Need struct {
	What     string
	Apt, Dnf string
	Present  func(context.Context) bool
}

// Programs is a check that all of the programs are on PATH.
func Programs(names ...string) func(context.Context) bool {
	return func(context.Context) bool {
		return !slices.ContainsFunc(names, func(name string) bool { return !onPath(name) })
	}
}

// Header is a check that the compiler, given the flags, can read a header.
func Header(name string, flags ...string) func(context.Context) bool {
	return func(ctx context.Context) bool {
		_, err := preprocess(ctx, name, flags...)
		return err == nil
	}
}

// Succeeds is a check that a command exits with status 0.
func Succeeds(program string, args ...string) func(context.Context) bool {
	return func(ctx context.Context) bool {
		_, err := command.Executor{}.Run(ctx, program, args...)
		return err == nil
	}
}

// basics are what every build needs.
func basics() []Need {
	return []Need{
		{"a C compiler (cc)", "gcc", "gcc", Programs(Compiler)},
		{"make", "make", "make", Programs("make")},
		{"ar and strip", "binutils", "binutils", Programs("ar", "strip")},
		{"ldd", "libc-bin", "glibc-common", Programs("ldd")},
		{"the C library's headers", "libc6-dev", "glibc-devel", Header("stdio.h")},
	}
}

// missing lists, each once, the needs that are not met.
func missing(ctx context.Context, needs []Need) []Need {
	var absent []Need
	checked := map[string]bool{}
	for _, n := range needs {
		if !checked[n.What] && !n.Present(ctx) {
			absent = append(absent, n)
		}
		checked[n.What] = true
	}
	return absent
}

func allOnPath(program string) []string {
	var paths []string
	for _, dir := range filepath.SplitList(os.Getenv("PATH")) {
		if path := filepath.Join(dir, program); filepath.IsAbs(path) && onPath(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

func onPath(program string) bool {
	_, err := exec.LookPath(program)
	return err == nil
}
