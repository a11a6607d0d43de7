package recipe

import (
	"context"
	"errors"

	"github.com/pqlab/pqlab/builders/internal/source"
	"github.com/pqlab/pqlab/builders/internal/toolchain"
)

// acmetls is the recipe of a made-up TLS library.
type acmetls struct{}

func (acmetls) name() string                    { return "acmetls" }
func (acmetls) pins() []source.Release          { return nil }
func (acmetls) flags(settings, string) []string { return []string{"CFLAGS=-O1"} }
func (acmetls) linkFlags() []string             { return []string{"-lm"} }

func (acmetls) needs() []toolchain.Need {
	return []toolchain.Need{{What: "install", Apt: "coreutils", Dnf: "coreutils", Present: toolchain.Programs("install")}}
}

func (acmetls) check(s settings) error {
	if s.shared {
		return errors.New("AcmeTLS has no shared libraries; remove shared")
	}
	return nil
}

func (a acmetls) compile(ctx context.Context, t task, s settings) (float64, error) {
	return t.run(ctx, parallelMake(append(a.flags(s, t.Version), "OUT=../../out")...))
}

func (a acmetls) isRelease(banner, version string) bool {
	return namesRelease(banner, a.name(), version)
}
