package provenance

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// Module is pqlab's module path.
const Module = "github.com/pqlab/pqlab"

// Checkout returns the folder of source that this program was compiled from,
// if it is still there. A program compiled with -trimpath does not know it,
// and takes the checkout around the working directory, unless it is a
// published or stamped version, whose source that need not be.
func Checkout() (dir string, ok bool) {
	if _, file, _, ok := runtime.Caller(0); ok && filepath.IsAbs(file) {
		if dir, ok := enclosingCheckout(filepath.Dir(file)); ok {
			return dir, true
		}
	}
	wd, err := os.Getwd()
	if err != nil || buildInfo().Main.Sum != "" || version != "" {
		return "", false
	}
	return enclosingCheckout(wd)
}

// enclosingCheckout finds the module that dir lies in, if it is ours.
func enclosingCheckout(dir string) (string, bool) {
	for {
		if text, err := os.ReadFile(filepath.Join(dir, "go.mod")); err == nil {
			if !declaresModule(string(text)) {
				return "", false
			}
			return dir, true
		}
		parent := filepath.Dir(dir)
		if parent == dir {
			return "", false
		}
		dir = parent
	}
}

func declaresModule(goMod string) bool {
	for line := range strings.Lines(goMod) {
		if words := strings.Fields(line); len(words) >= 2 && words[0] == "module" {
			return strings.Trim(words[1], `"`) == Module
		}
	}
	return false
}
