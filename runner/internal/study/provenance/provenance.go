// Package provenance says which pqlab this is: its version, its commit, and
// where its source lies. A checkout is a folder that holds our go.mod.
package provenance

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pqlab/pqlab/results"
)

// These are set only by the linker, from Stamp. A version that ends in
// DirtySuffix was built from a tree with changes.
var version, commit string

// DirtySuffix is how the go command, too, marks a version with changes.
const DirtySuffix = "+dirty"

// Stamp returns the linker's flags that give a program its version and commit.
func Stamp(version, commit string) []string {
	const prefix = "-X=" + Module + "/runner/internal/study/provenance."
	return []string{prefix + "version=" + version, prefix + "commit=" + commit}
}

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
	if commit != "" {
		p.Commit, p.Dirty = commit, strings.HasSuffix(version, DirtySuffix)
		return p
	}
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

// Source describes a checkout. Outside git it has only the version "devel".
type Source struct {
	Version, Commit string
	// Time is the commit's.
	Time time.Time
}

// Describe names the checkout in dir by the version given, else by the commit's
// tag, else by its time and hash; DirtySuffix follows if the tree has changes.
func Describe(ctx context.Context, dir, version string) (Source, error) {
	commit, dirty := gitCommit(ctx, dir)
	if commit == "" {
		return Source{Version: cmp.Or(version, "devel"), Time: time.Unix(0, 0)}, nil
	}
	text, err := git(ctx, dir, "log", "-1", "--no-show-signature", "--format=%ct")
	seconds, parseErr := strconv.ParseInt(text, 10, 64)
	if err := cmp.Or(err, parseErr); err != nil {
		return Source{}, fmt.Errorf("git gives no time for commit %s: %w", commit, err)
	}
	s := Source{Commit: commit, Time: time.Unix(seconds, 0).UTC()}
	// This fails on a commit without a tag.
	tag, _ := git(ctx, dir, "describe", "--tags", "--exact-match", "--match", "v[0-9]*")
	s.Version = cmp.Or(version, tag, "v0.0.0-"+s.Time.Format("20060102150405")+"-"+commit[:12])
	if dirty {
		s.Version += DirtySuffix
	}
	return s, nil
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
