// Package provenance says which pqlab this is: its version, its commit, and
// where its source lies. A checkout is a folder that holds our go.mod.
package provenance

import (
	"cmp"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/results"
)

// version is set only by the linker:
//
//	-ldflags "-X github.com/pqlab/pqlab/runner/internal/provenance.version=v1.2.3"
var version string

// Version is the linker's version, else the module's, else "devel".
func Version() string {
	return cmp.Or(version, ModuleVersion(), "devel")
}

// ModuleVersion is the version that the go command stamped, or "".
func ModuleVersion() string {
	if v := buildInfo().Main.Version; v != "(devel)" {
		return v
	}
	return ""
}

// Read returns the version, commit, dirtiness and Go version. `go run` and
// `go test` stamp no commit, so then git is asked about the checkout.
func Read(ctx context.Context) results.Provenance {
	p := results.Provenance{Version: Version(), GoVersion: runtime.Version()}
	if p.Commit, p.Dirty = stampedCommit(buildInfo()); p.Commit != "" {
		return p
	}
	if dir, ok := Checkout(); ok {
		p.Commit, p.Dirty = gitCommit(ctx, dir)
	}
	return p
}

func buildInfo() *debug.BuildInfo {
	if info, ok := debug.ReadBuildInfo(); ok {
		return info
	}
	return &debug.BuildInfo{}
}

func stampedCommit(info *debug.BuildInfo) (commit string, dirty bool) {
	// `go install module@commit` leaves the commit only in a pseudo-version.
	if m := regexp.MustCompile(`[-.]\d{14}-([0-9a-f]{12})$`).FindStringSubmatch(info.Main.Version); m != nil {
		commit = m[1]
	}
	for _, s := range info.Settings {
		switch s.Key {
		case "vcs.revision":
			commit = s.Value
		case "vcs.modified":
			dirty = s.Value == "true"
		}
	}
	return commit, dirty
}

// gitCommit calls a tree dirty unless git says that it is clean.
func gitCommit(ctx context.Context, dir string) (commit string, dirty bool) {
	// Source unpacked inside another repository must not take that one's commit.
	if _, err := os.Stat(filepath.Join(dir, ".git")); err != nil {
		return "", false
	}
	commit, err := git(ctx, dir, "rev-parse", "--verify", "HEAD")
	if err != nil {
		return "", false
	}
	changes, err := git(ctx, dir, "status", "--porcelain", "--untracked-files=normal")
	return commit, err != nil || changes != ""
}

func git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks"}, args...)...)
	cmd.Dir = dir
	// Inside a git hook these point at the hook's repository.
	cmd.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return name == "GIT_DIR" || name == "GIT_WORK_TREE" || name == "GIT_INDEX_FILE"
	})
	out, err := cmd.Output()
	return strings.TrimSpace(string(out)), err
}
