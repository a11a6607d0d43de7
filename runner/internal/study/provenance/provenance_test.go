package provenance

import (
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := results.WriteFile(path, []byte(text)); err != nil {
		t.Fatal(err)
	}
}

func TestAStampedCommitIsFound(t *testing.T) {
	for _, c := range []struct {
		version  string
		settings []debug.BuildSetting
		commit   string
		dirty    bool
	}{
		{version: "(devel)"},
		{version: "v1.2.3"},
		{version: "v0.0.0-20260102030405-0123456789ab", commit: "0123456789ab"},
		{version: "v1.2.4-0.20260102030405-0123456789ab", commit: "0123456789ab"},
		{"v1.2.3+dirty", []debug.BuildSetting{{Key: "vcs.revision", Value: "abc"}, {Key: "vcs.modified", Value: "true"}}, "abc", true},
	} {
		commit, dirty := stampedCommit(&debug.BuildInfo{Main: debug.Module{Version: c.version}, Settings: c.settings})
		if commit != c.commit || dirty != c.dirty {
			t.Errorf("got %q, %v; want %+v", commit, dirty, c)
		}
	}
}

func TestGitNamesTheCommitAndAnyChange(t *testing.T) {
	labtest.Need(t, "git")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	dir := t.TempDir()
	run := func(args ...string) string {
		out, err := git(t.Context(), dir, args...)
		if err != nil {
			t.Fatalf("git %v: %v", args, err)
		}
		return out
	}
	check := func(when, dir, wantCommit string, wantDirty bool) {
		if commit, dirty := gitCommit(t.Context(), dir); commit != wantCommit || dirty != wantDirty {
			t.Errorf("%s: got %q, %v; want %q, %v", when, commit, dirty, wantCommit, wantDirty)
		}
	}
	run("init")
	check("before any commit", dir, "", false)
	write(t, filepath.Join(dir, "unpacked", "a"), "one")
	run("add", ".")
	run("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "First")
	head := run("log", "--format=%H")
	t.Setenv("GIT_DIR", t.TempDir())
	check("clean", dir, head, false)
	check("inside another repository", filepath.Join(dir, "unpacked"), "", false)
	write(t, filepath.Join(dir, "new.go"), "")
	check("with an untracked file", dir, head, true)
}

func TestACheckoutIsNamedByItsTagOrItsCommit(t *testing.T) {
	labtest.Need(t, "git")
	t.Setenv("GIT_CONFIG_GLOBAL", os.DevNull)
	t.Setenv("GIT_COMMITTER_DATE", "2026-01-02T05:04:05+02:00")
	dir := t.TempDir()
	run := func(args ...string) string {
		out, err := git(t.Context(), dir, args...)
		if err != nil {
			t.Fatalf("git %v: %v", args, err)
		}
		return out
	}
	check := func(given, version, commit string) {
		t.Helper()
		if got, err := Describe(t.Context(), dir, given); err != nil || got.Version != version || got.Commit != commit {
			t.Errorf("got %+v, %v; want %s at %q", got, err, version, commit)
		}
	}
	check("", "devel", "")
	run("init")
	run("-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "--allow-empty", "-m", "First")
	head := run("log", "--format=%H")
	check("", "v0.0.0-20260102030405-"+head[:12], head)
	run("tag", "v1.2.3")
	check("", "v1.2.3", head)
	check("v2.0.0", "v2.0.0", head)
	write(t, filepath.Join(dir, "new.go"), "")
	check("v2.0.0", "v2.0.0+dirty", head)
}

func TestOnlyOurModuleIsACheckout(t *testing.T) {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "go.mod"), "// ours\nmodule "+Module+" // still ours\n")
	write(t, filepath.Join(dir, "other", "go.mod"), "module "+Module+"-fork\n")
	if got, ok := enclosingCheckout(filepath.Join(dir, "a", "b")); !ok || got != dir {
		t.Errorf("got %q, %v; want %s", got, ok, dir)
	}
	if got, ok := enclosingCheckout(filepath.Join(dir, "other")); ok {
		t.Errorf("another module was taken for ours, at %s", got)
	}
}

func TestAnUnstampedProgramAsksItsCheckout(t *testing.T) {
	root, err := filepath.Abs("../../../..")
	if err != nil {
		t.Fatal(err)
	}
	if got, ok := Checkout(); !ok || got != root {
		t.Fatalf("got %q, %v; want %s", got, ok, root)
	}
	// An unpacked archive has no commit.
	head, _ := exec.Command("git", "--git-dir", filepath.Join(root, ".git"), "log", "-1", "--format=format:%H").Output()
	if got := Read(t.Context()); got.Commit != string(head) || got.Version == "" || got.GoVersion != runtime.Version() {
		t.Errorf("got %+v, want commit %q", got, head)
	}
}
