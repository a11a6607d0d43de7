package main

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pqlab/pqlab/runner/internal/job"
	"github.com/pqlab/pqlab/runner/internal/testkit/sshtest"
)

// secrets maps each text that must stay private to what it is.
type secrets map[string]string

// addKey takes each full line of a PEM file, so that a key is found even
// without its armour, or with its line ends escaped. A ticket key is raw bytes.
func (s secrets) addKey(t *testing.T, what, path string) {
	pem, err := os.ReadFile(path)
	must(t, err)
	if filepath.Base(path) == "tickets.key" && len(pem) > 0 {
		s[string(pem)] = what
		return
	}
	found := false
	for line := range strings.FieldsSeq(string(pem)) {
		if len(line) >= 64 {
			s[line], found = what, true
		}
	}
	if !found {
		t.Fatalf("%s holds no key", path)
	}
}

// leaks lists the secrets in the files beneath dir, packed or not.
func (s secrets) leaks(t *testing.T, dir string) (found []string) {
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := os.ReadFile(filepath.Join(dir, name))
		if plain, notPacked := gzip.NewReader(bytes.NewReader(data)); notPacked == nil {
			data, err = io.ReadAll(plain)
		}
		for text, what := range s {
			if bytes.Contains(data, []byte(text)) {
				found = append(found, name+": "+what)
			}
		}
		return err
	}))
	slices.Sort(found)
	return slices.Compact(found)
}

// openTerminal returns the two ends of a pseudo-terminal. The caller closes tty.
func openTerminal(t *testing.T) (keyboard, tty *os.File) {
	keyboard, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	t.Cleanup(func() { _ = keyboard.Close() })
	must(t, unix.IoctlSetPointerInt(int(keyboard.Fd()), unix.TIOCSPTLCK, 0))
	n, err := unix.IoctlGetUint32(int(keyboard.Fd()), unix.TIOCGPTN)
	must(t, err)
	tty, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", n), os.O_RDWR|unix.O_NOCTTY, 0)
	must(t, err)
	return keyboard, tty
}

// studyAtTerminal starts the study with a terminal, at which the line is typed.
func (h *ownHosts) studyAtTerminal(line string) *running {
	t := h.t
	keyboard, tty := openTerminal(t)
	defer tty.Close()
	r := h.command("--lab", "hosts.yaml", "--matrix", "test.yaml", "--out", "out")
	r.Stdin, r.SysProcAttr = tty, &syscall.SysProcAttr{Setsid: true, Setctty: true}
	r.start()
	_, err := fmt.Fprintln(keyboard, line)
	must(t, err)
	return r
}

func TestNoSecretReachesResultsOrOutput(t *testing.T) {
	h := newTestEnv(t, `
  - {name: whole, arms: A, rates: 50, steps: [{swap: {to: B, overlap: 100ms, hold: 100ms}}, {wait: 1s}]}
  - {name: broken, arms: B, rates: 50, duration: 1500ms}
`).withOwnHosts()
	key, passphrase, cloud := filepath.Join(filepath.Dir(h.knownHosts), "key"), rand.Text(), rand.Text()
	s := secrets{"PRIVATE KEY": "a key's armour", passphrase: "the passphrase", cloud: "a credential in the environment"}
	h.vars = []string{"AWS_SECRET_ACCESS_KEY=" + cloud, "PULUMI_CONFIG_PASSPHRASE=" + cloud}
	s.addKey(t, "the SSH key", key)
	sshtest.Keygen(t, "-p", "-a", "1", "-P", "", "-N", passphrase, "-f", key)
	s.addKey(t, "the SSH key", key)

	r := h.studyAtTerminal(passphrase)
	for _, run := range []string{"whole-A-50-1", "broken-B-50-1"} {
		h.awaitStart(r, run)
		jobs, _ := filepath.Glob(filepath.Join(h.labDir(), "target", "jobs", "*-"+run))
		keys, _ := filepath.Glob(filepath.Join(jobs[0], "servers", "*", "keys", "*.key"))
		for _, path := range keys {
			s.addKey(t, "a TLS key", path)
		}
		journal, err := os.ReadFile(filepath.Join(jobs[0], "journal.jsonl"))
		must(t, err)
		var update job.Update
		must(t, json.NewDecoder(bytes.NewReader(journal)).Decode(&update))
		if len(keys) == 0 || update.Ready == nil {
			t.Fatalf("run %s has keys %q and journal %s", run, keys, journal)
		}
		s[update.Ready.Token] = "the control token"
	}
	// An agent that crashes has its log quoted in the error.
	must(t, syscall.Kill(h.pidsOf(h.agentOf("target"))[0], syscall.SIGQUIT))
	r.expect(0, "the agent's log says: SIGQUIT")
	h.write(filepath.Join(h.dir, "output"), r.stdout.String()+r.stderr.String())
	if found := s.leaks(t, h.dir); len(found) > 0 {
		t.Errorf("secrets have leaked: %q", found)
	}

	// The search finds each secret once it is planted in a packed log.
	for text, what := range s {
		dir := t.TempDir()
		var packed bytes.Buffer
		w := gzip.NewWriter(&packed)
		fmt.Fprintf(w, "%s\n\"%s\"\n", strings.Repeat("200 X25519\n", 100), text)
		must(t, w.Close())
		h.write(filepath.Join(dir, "access.log.gz"), packed.String())
		if found := s.leaks(t, dir); !slices.Contains(found, "access.log.gz: "+what) {
			t.Errorf("planted %s, found %q", what, found)
		}
	}
}
