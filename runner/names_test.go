package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
)

// Each name would make the file $MARK if a shell read it, however it was quoted.
func TestOddNamesAreOnlyNames(t *testing.T) {
	h := newTestEnv(t, `  - {name: swap, arms: A, rates: 20, steps: [{swap: {to: B, overlap: 200ms, hold: 200ms}}]}`).withOwnHosts()
	hostsDir, mark := t.TempDir(), filepath.Join(t.TempDir(), "mark")
	h.vars = []string{"MARK=" + mark}
	const local = "a b'; touch $MARK; '\"$(touch $MARK)\" `touch $MARK` #*%s"
	// A hosts file may not have $ in a folder, and the hosts do not have our environment.
	remote := filepath.Join(hostsDir, strings.NewReplacer("$MARK", mark, "$", "").Replace(local))
	must(t, os.MkdirAll(remote, 0o755))
	must(t, os.Symlink(labtest.Cache(t), filepath.Join(remote, "cache")))
	hosts, err := os.ReadFile(filepath.Join(h.dir, "hosts.yaml"))
	must(t, err)
	h.write(filepath.Join(h.dir, local+".hosts"), strings.NewReplacer(
		fmt.Sprintf("%q", labtest.Cache(t)), fmt.Sprintf("%q", filepath.Join(remote, "cache")),
		fmt.Sprintf("%q", filepath.Join(h.labDir(), "target")), fmt.Sprintf("%q", filepath.Join(remote, "target")),
		fmt.Sprintf("%q", filepath.Join(h.labDir(), "load")), fmt.Sprintf("%q", filepath.Join(remote, "load")),
	).Replace(string(hosts)))
	must(t, os.Rename(filepath.Join(h.dir, "test.yaml"), filepath.Join(h.dir, local+".yaml")))
	must(t, os.Mkdir(filepath.Join(h.dir, local+" sources"), 0o755))

	h.start("--lab", local+".hosts", "--matrix", local+".yaml", "--out", local, "--sources", local+" sources,apt").expect(0)
	h.start("report", local).expect(0)
	h.start("export", local, "--out", "out").expect(0)

	if run := h.summary().run(t, "swap"); run.Verdict != "pass" || run.Groups[hybrid] == 0 {
		t.Errorf("got %+v, want a swap that passed", run)
	}
	if _, err := os.Stat(mark); err == nil {
		t.Error("a name was run as a command")
	}
	whole := regexp.MustCompile("^(" + regexp.QuoteMeta(local) + ".*|hosts.yaml|out)$")
	entries, err := os.ReadDir(h.dir)
	must(t, err)
	for _, entry := range entries {
		if !whole.MatchString(entry.Name()) {
			t.Errorf("a name was split or expanded into %q", entry.Name())
		}
	}
}
