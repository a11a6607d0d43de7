package main

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/prometheus/procfs"

	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
)

// workbench is a desk with a cache of its own, whose matrix builds a tiny archive.
type workbench struct {
	*desk
	cache string
	// password is in the archive's URL, and must be in no output or result.
	password string
}

func newWorkbench(t *testing.T) *workbench {
	w := &workbench{newDesk(t, ""), t.TempDir(), rand.Text()}
	// The agent takes seconds to link, so it stays shared.
	agents := filepath.Join(labtest.Cache(t), "agent")
	orFatal(t, os.MkdirAll(agents, 0o700))
	orFatal(t, os.Symlink(agents, filepath.Join(w.cache, "agent")))
	t.Setenv("PQLAB_CACHE", w.cache)
	t.Cleanup(w.checkNothingLeft)
	return w
}

// packSource makes an archive with a Makefile from testdata, and with the
// binary, if one is named.
func packSource(t *testing.T, makefile, binary string) []byte {
	var data bytes.Buffer
	compressed, _ := gzip.NewWriterLevel(&data, gzip.NoCompression)
	members := tar.NewWriter(compressed)
	dir := filepath.Join("testdata", "sources")
	for _, file := range [][2]string{{"configure", filepath.Join(dir, "configure")}, {"Makefile", filepath.Join(dir, makefile)}, {"objs/nginx", binary}} {
		if file[1] == "" {
			continue
		}
		contents, err := os.ReadFile(file[1])
		orFatal(t, err)
		orFatal(t, members.WriteHeader(&tar.Header{Name: "nginx/" + file[0], Mode: 0o755, Size: int64(len(contents))}))
		_, err = members.Write(contents)
		orFatal(t, err)
	}
	orFatal(t, members.Close())
	orFatal(t, compressed.Close())
	return data.Bytes()
}

// offer serves an archive on loopback, and writes a matrix that expects the hash of wanted.
func (w *workbench) offer(served, wanted []byte) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(served) }))
	w.t.Cleanup(server.Close)
	_, rest, _ := strings.Cut(matrixHead, "defaults:")
	orFatal(w.t, os.WriteFile(filepath.Join(w.dir, "test.yaml"), fmt.Appendf(nil, `name: test
builds:
  mine: {nginx: {version: 1.26.3-mine, url: %q, sha256: "%x"}, openssl: distro}
arms:
  A: {build: mine, groups: [X25519]}
defaults:%s  - {name: steady, arms: A, rates: 50, duration: 300ms}
`, server.URL+"/mine.tar.gz?sig="+w.password, sha256.Sum256(wanted), rest), 0o644))
}

// build runs the matrix into a new folder, with no source but its URL.
func (w *workbench) build() *running {
	dir := w.t.TempDir()
	r := w.study("--sources", w.t.TempDir(), "--out", filepath.Join(dir, "out"))
	w.t.Cleanup(func() {
		orFatal(w.t, os.WriteFile(filepath.Join(dir, "output"), []byte(r.stdout.String()+r.stderr.String()), 0o600))
		if found := (secrets{w.password: "the URL's password"}).leaks(w.t, dir); len(found) > 0 {
			w.t.Errorf("secrets have leaked: %q", found)
		}
	})
	return r
}

// compiling lists the programs that are at work in the cache's builds.
func (w *workbench) compiling() (names []string) {
	all, err := procfs.AllProcs()
	orFatal(w.t, err)
	for _, p := range all {
		if dir, _ := p.Cwd(); strings.HasPrefix(dir, filepath.Join(w.cache, "builds")) {
			name, _ := p.Comm()
			names = append(names, name)
		}
	}
	return names
}

func TestAFailedCompileShowsTheEndOfItsLog(t *testing.T) {
	w, archive := newWorkbench(t), packSource(t, "failing.mk", "")
	w.offer(archive, archive)
	r := w.build().expect(3, "build mine: compiling nginx 1.26.3-mine", "check 100", "'flux_capacitor' undeclared", "give build mine other versions")
	if strings.Contains(r.stderr.String(), "check 50\n") {
		t.Errorf("more than the log's end is shown:\n%s", r.stderr.String())
	}
}

func TestACorruptArchiveIsNotBuilt(t *testing.T) {
	w, archive := newWorkbench(t), packSource(t, "ready.mk", "")
	cut := archive[:len(archive)/2]
	w.offer(cut, archive)
	w.build().expect(3, fmt.Sprintf("wrong SHA-256 %x", sha256.Sum256(cut)), "in a folder and pass --sources DIR")
	// The hash in the matrix was taken from a broken download.
	w.offer(cut, cut)
	w.build().expect(3, "the archive is damaged", "get a sound copy")
}

func TestCorruptCacheEntriesAreReplaced(t *testing.T) {
	nginx := labtest.Builds(t)["ossl30"]
	if nginx.Record.OpenSSL.From != "distro" {
		labtest.Skip(t, "the system's OpenSSL is not 3.0, so no build uses it")
	}
	w, archive := newWorkbench(t), packSource(t, "ready.mk", nginx.Binary)
	w.offer(archive, archive)
	w.build().expect(0)
	for _, pattern := range []string{"archives/*/source.tar.gz", "builds/*/nginx"} {
		paths, _ := filepath.Glob(filepath.Join(w.cache, pattern))
		if len(paths) != 1 {
			t.Fatalf("%s matches %q", pattern, paths)
		}
		orFatal(t, os.Truncate(paths[0], 1000))
	}
	w.build().expect(0, "the cached archive of nginx 1.26.3-mine is damaged", "the cached build of nginx 1.26.3-mine is damaged", "replacing it")
}

func TestAFullDiskStopsABuild(t *testing.T) {
	w, archive := newWorkbench(t), packSource(t, "large.mk", "")
	w.offer(archive, archive)
	smallDisk(t, filepath.Join(w.cache, "builds"), "1m")
	w.build().expect(3, "the disk that holds the build cache "+w.cache+" is full; free some space")

	// Nor is a full disk taken for a source that lacks the version.
	archives := filepath.Join(w.cache, "archives")
	smallDisk(t, archives, "1m")
	fillDisk(t, archives)
	if r := w.build().expect(3, "the build cache "+w.cache+" is full"); strings.Contains(r.stderr.String(), "pass --sources") {
		t.Errorf("the cure is another fault's:\n%s", r.stderr.String())
	}
}

func TestAKilledBuilderLeavesNoCompilerAndIsStartedAgain(t *testing.T) {
	w, archive := newWorkbench(t), packSource(t, "endless.mk", "")
	w.offer(archive, archive)
	r := w.build()
	for attempt := 1; attempt <= 3; attempt++ {
		eventually(t, "the compiler runs", func() bool {
			begun := attempt == 1 || strings.Contains(r.stderr.String(), fmt.Sprintf("attempt %d of 3", attempt))
			return begun && slices.Contains(w.compiling(), "cc1")
		})
		w.killFirst(w.agentOf("target"))
	}
	r.expect(3, "the builds broke 3 times", "died before its job was done")
	eventually(t, "make and the compiler have gone", func() bool { return len(w.compiling()) == 0 })
}
