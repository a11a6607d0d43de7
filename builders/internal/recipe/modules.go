package recipe

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/builders/internal/command"
)

// TryModules has nginx test a config that loads each dynamic module, given by its absolute
// path. It returns nginx's own words for each that it refuses. nginx must be 1.19.5 or later,
// which can be told to leave its usual error log alone.
func TryModules(ctx context.Context, nginx string, modules []string) (refused map[string]string, err error) {
	dir, err := os.MkdirTemp("", "pqlab-modules-")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	load := func(modules ...string) (string, error) {
		var config strings.Builder
		for _, module := range modules {
			fmt.Fprintf(&config, "load_module \"%s\";\n", strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(module))
		}
		// The user that is compiled in need not exist here.
		config.WriteString("user root; pid pid; lock_file lock; error_log stderr; events {}\n")
		path := filepath.Join(dir, "nginx.conf")
		if err := os.WriteFile(path, []byte(config.String()), 0o600); err != nil {
			return "", err
		}
		return command.Executor{}.Run(ctx, nginx, "-t", "-q", "-e", "stderr", "-p", dir, "-c", path)
	}
	if _, err := load(); err != nil {
		return nil, err
	}
	refused = map[string]string{}
	var alone []string
	for _, module := range modules {
		if output, err := load(module); err == nil {
			alone = append(alone, module)
		} else {
			refused[module], _, _ = strings.Cut(strings.TrimSpace(output+"\n"+err.Error()), "\n")
		}
	}
	// A module may need another before it, as those of stream need stream.
	for module := range refused {
		if slices.ContainsFunc(alone, func(first string) bool { _, err := load(first, module); return err == nil }) {
			delete(refused, module)
		}
	}
	return refused, ctx.Err()
}
