package inputs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/runner/internal/study/inputs"
	"github.com/pqlab/pqlab/scenarios"
)

func TestAFileIsKnownByItsContent(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for content, want := range map[string]scenarios.InputKind{
		"\x7fELF\x02":                         scenarios.InputBinary,
		"\xed\xab\xee\xdb\x03":                scenarios.InputRPM,
		strings.Repeat("\x00", 257) + "ustar": scenarios.InputImage,
		"\x1f\x8b\x08":                        scenarios.InputImage,
		"\x28\xb5\x2f\xfd\x04":                scenarios.InputImage,
		"#!/bin/sh\n":                         "",
		"":                                    "",
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if kind, err := inputs.Kind(path); kind != want || err != nil {
			t.Errorf("%q is %q (%v), want %q", content, kind, err, want)
		}
	}
}
