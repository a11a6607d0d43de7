package rehearse

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"testing"

	"github.com/pqlab/pqlab/runner/internal/study/inputs"
	"github.com/pqlab/pqlab/scenarios"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// send does what the runner does with a folder.
func send(t *testing.T, dir, sources string) scenarios.Input {
	file, err := inputs.Identify(dir, scenarios.InputFolder)
	must(t, err)
	var archive bytes.Buffer
	must(t, file.Write(&archive))
	must(t, os.WriteFile(filepath.Join(sources, file.SHA256), archive.Bytes(), 0o600))
	return file.Input
}

func TestAFolderArrivesWithItsModesAndLinks(t *testing.T) {
	dir, sources := t.TempDir(), t.TempDir()
	must(t, os.MkdirAll(filepath.Join(dir, "etc", "a b", "empty"), 0o750))
	must(t, os.WriteFile(filepath.Join(dir, "etc", "a b", "key"), []byte("secret"), 0o640))
	must(t, os.Symlink("/etc/a b/key", filepath.Join(dir, "etc", "link")))
	input := send(t, dir, sources)
	paths, err := Unpack(&scenarios.Twin{Add: []scenarios.Input{input, input}}, sources, t.TempDir())
	must(t, err)
	if again := send(t, paths[input.SHA256], sources); again.SHA256 != input.SHA256 {
		t.Error("the unpacked folder differs")
	}
	must(t, os.Chmod(filepath.Join(dir, "etc", "a b", "key"), 0o600))
	if send(t, dir, sources).SHA256 == input.SHA256 {
		t.Error("the hash ignores modes, so the comparison above shows too little")
	}
}

func TestAnInputThatChangedOnItsWayIsRefused(t *testing.T) {
	sources := t.TempDir()
	input := send(t, t.TempDir(), sources)
	must(t, os.WriteFile(filepath.Join(sources, input.SHA256), []byte("other"), 0o600))
	if _, err := Unpack(&scenarios.Twin{To: []scenarios.Input{input}}, sources, t.TempDir()); !errors.As(err, new(InputError)) {
		t.Errorf("got %v", err)
	}
}
