package report

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"strings"

	"github.com/pqlab/pqlab/analysis/internal/publish"
	"github.com/pqlab/pqlab/results"
)

// Export writes a copy of the study in dir to the new folder out, with its
// derived files and checksums. The copy has no addresses, user names, host
// names or home paths, nor any word in private. On an error, out is not made.
func Export(ctx context.Context, dir, out string, private ...string) (err error) {
	study, err := results.ReadStudy(dir)
	if err != nil {
		return err
	}
	out = filepath.Clean(out)
	if err := os.MkdirAll(filepath.Dir(out), 0o755); err != nil {
		return fmt.Errorf("%w; give another --out", err)
	}
	if err := os.Mkdir(out, 0o755); errors.Is(err, fs.ErrExist) {
		return fmt.Errorf("%s exists, and an export never overwrites; give another --out", out)
	} else if err != nil {
		return fmt.Errorf("%w; give another --out", err)
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, os.RemoveAll(out))
		}
	}()
	if err := publish.Copy(ctx, study, dir, out, append(ownNames(), private...)); err != nil {
		return err
	}
	// An export without its checksums would be reported as damaged.
	if err := publish.Seal(out, publish.MostBytes); err != nil {
		return err
	}
	if _, err := Generate(ctx, out); err != nil {
		return err
	}
	return publish.Seal(out, publish.MostBytes)
}

// ownNames are this user's and this machine's, where the runner probably ran.
func ownNames() []string {
	home, _ := os.UserHomeDir()
	host, _ := os.Hostname()
	short, _, _ := strings.Cut(host, ".")
	names := []string{home, host, short}
	if me, err := user.Current(); err == nil {
		names = append(names, me.Username, me.HomeDir)
	}
	return names
}
