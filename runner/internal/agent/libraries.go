package agent

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/pqlab/pqlab/results"
)

// checkLibraries fails if a process has loaded another copy of a TLS library
// than its build was recorded with, as happens after a package upgrade.
func checkLibraries(pid int, recorded []results.File) error {
	process, err := procfs.NewProc(pid)
	if err != nil {
		return err
	}
	mappings, err := process.ProcMaps()
	if err != nil {
		return err
	}
	for _, library := range recorded {
		for _, mapping := range mappings {
			if mapping.Offset != 0 || !strings.HasPrefix(filepath.Base(mapping.Pathname), library.Name) {
				continue
			}
			if now, err := results.HashFile(mapping.Pathname); err != nil || now.SHA256 != library.SHA256 {
				return fmt.Errorf("%s has changed since the study began, so further runs would measure another library; "+
					"stop automatic upgrades on the target, and start again with --fresh", mapping.Pathname)
			}
		}
	}
	return nil
}
