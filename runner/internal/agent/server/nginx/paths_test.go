package nginx

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
	"github.com/pqlab/pqlab/scenarios"
)

func TestADistrosBinaryKeepsToItsFolder(t *testing.T) {
	arms := studyArms(t)
	builder := builders.Builder{Cache: t.TempDir()}
	debian, err := builder.Build(t.Context(), scenarios.Build{Binary: labtest.Need(t, "debian-nginx")})
	must(t, err)
	a, b := arms["A"], arms["B"]
	a.Binary, a.SHA256, a.Version, a.Flags, a.Supplied = debian.Binary, debian.Record.SHA256, debian.Record.Server.Version, debian.Record.Flags, true
	a.HTTP2, b.HTTP2, b.Flags = true, true, []string{"--without-http_uwsgi_module"}
	broken := b
	broken.Name, broken.RawGroups = "broken", "nonesuch"
	arms = map[string]server.Arm{"A": a, "B": b, "broken": broken}
	if objection, err := Check(newSpec(t, arms, "A")); objection != "" || err != nil {
		t.Fatalf("the config test: %q, %v", objection, err)
	}

	r := startRig(t, newSpec(t, arms, "A"))
	assertConfined := func() {
		t.Helper()
		for _, module := range []string{"client_body", "proxy", "fastcgi", "uwsgi", "scgi"} {
			// Each is removed, for the next reading of the config to make again.
			must(t, os.Remove(r.Path(module+"_temp")))
		}
		for _, pid := range runningFrom(t, r.Spec.Dir) {
			p, err := sample.Find(pid)
			must(t, err)
			files, _ := os.ReadDir(p.Path("fd"))
			for _, fd := range files {
				if file, _ := os.Readlink(filepath.Join(p.Path("fd"), fd.Name())); filepath.IsAbs(file) && file != os.DevNull && !strings.HasPrefix(file, r.Spec.Dir) {
					t.Errorf("process %d has %s open", pid, file)
				}
			}
		}
	}
	swap := func(arm string) scenarios.Step {
		return scenarios.Step{Kind: scenarios.Swap, Binary: arm, Config: arm, Overlap: overlap}
	}
	assertConfined()
	r.do(swap("B"), want{outcome: ok, signals: wholeSwap, build: "ossl35", config: "B", group: hybrid})
	if text, _ := os.ReadFile(r.Path(pathsFile)); strings.Contains(string(text), "uwsgi") {
		t.Errorf("a binary without uwsgi was given\n%s", text)
	}
	r.do(swap("A"), want{outcome: ok, signals: wholeSwap, build: "ossl30", config: "A", group: classical})
	assertConfined()
	// This leaves another binary on disk than the one that reloads.
	r.do(swap("broken"), want{outcome: refused, signals: "USR2", build: "ossl30", config: "A", group: classical, unstartable: true})
	r.do(scenarios.Step{Kind: scenarios.Reload, Config: "A"}, want{outcome: ok, signals: "HUP", build: "ossl30", config: "A", group: classical})
	if text, _ := os.ReadFile(r.Path(pathsFile)); !strings.Contains(string(text), "uwsgi") {
		t.Errorf("a binary with uwsgi was reloaded with\n%s", text)
	}
	assertConfined()
	r.assertNoFaults()

	kept := t.TempDir()
	must(t, r.Stop())
	_, err = r.Collect(kept)
	must(t, err)
	for build, hasUWSGI := range map[string]bool{"ossl30": true, "ossl35": false} {
		if text, err := os.ReadFile(filepath.Join(kept, "paths-"+build+".conf")); err != nil || strings.Contains(string(text), "uwsgi") != hasUWSGI {
			t.Errorf("for %s, collected %q (%v)", build, text, err)
		}
	}
}

func TestHTTP2IsSpelledForTheOldestBinary(t *testing.T) {
	for oldest, want := range map[string]string{"1.22.1": " ssl http2 ", "1.25.0": " ssl http2 ", "1.25.1": "http2 on;", "1.26.3-patched": "http2 on;"} {
		text, err := dialectOf(map[string]server.Arm{"old": {Version: oldest}, "new": {Version: "1.28.0"}}).render(server.Site{}, scenarios.Arm{HTTP2: true})
		must(t, err)
		if config := string(text); !strings.Contains(config, want) || strings.Count(config, "http2") != 1 || strings.Contains(config, pathsFile) {
			t.Errorf("with %s, want %q alone in\n%s", oldest, want, config)
		}
	}
}
