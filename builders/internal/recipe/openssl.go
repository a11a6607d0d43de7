package recipe

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pqlab/pqlab/builders/internal/source"
	"github.com/pqlab/pqlab/builders/internal/store"
)

// library is a static OpenSSL in the cache: dir has include and lib.
type library struct {
	dir     string
	seconds float64
	cached  bool
}

// opensslFlags give the library that nginx's --with-openssl would build.
func opensslFlags(version string) []string {
	flags := []string{"--prefix=" + prefix, "--libdir=lib", "no-shared", "no-threads", "no-tests"}
	if source.Compare(version, "3.2") >= 0 { // older releases reject the option
		flags = append(flags, "no-docs")
	}
	return flags
}

func (w Workshop) opensslEntry(choice source.Choice) store.Entry {
	return w.entry(choice, opensslFlags(choice.Version)...)
}

func (w Workshop) openssl(ctx context.Context, choice source.Choice) (library, error) {
	dir, cached, err := w.Store.Ensure(ctx, w.opensslEntry(choice), func(out, work string) error {
		w.Store.Say(fmt.Sprintf("compiling OpenSSL %s; this takes a few minutes, once", choice.Version))
		seconds, err := compile(ctx, choice, out, work,
			append([]string{"./config"}, opensslFlags(choice.Version)...),
			parallelMake("build_libs"),
			[]string{"make", "install_dev", "DESTDIR=../staged"},
		)
		if err != nil {
			return err
		}
		for _, name := range []string{"include", "lib"} {
			if err := os.Rename(filepath.Join(work, "staged", prefix, name), filepath.Join(out, name)); err != nil {
				return err
			}
		}
		return store.WriteJSON(filepath.Join(out, measuredName), measured{Seconds: seconds})
	})
	if err != nil {
		return library{}, err
	}
	var m measured
	err = store.ReadJSON(filepath.Join(dir, measuredName), &m)
	return library{dir: dir, seconds: m.Seconds, cached: cached}, err
}
