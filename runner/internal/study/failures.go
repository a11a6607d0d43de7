package study

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/job"
)

// failuresFile holds the failures of the attempt that is under way, in case both
// this runner and the attempt's jobs are lost.
const failuresFile = ".failures.json"

// observed is what an attempt showed while it ran.
type observed struct {
	last     job.Progress
	failures []string
}

// saveFailures is best effort: the hosts have them too, and a full disk is
// reported when the run is collected.
func (f *Folder) saveFailures(id string, failures []string) {
	if text, err := json.Marshal(map[string][]string{id: failures}); err == nil {
		_ = results.WriteFile(filepath.Join(f.Dir, failuresFile), text)
	}
}

// allFailures merges a job's failures from the file, from its updates and from
// its end, which may be nil.
func (f *Folder) allFailures(id string, seen observed, served *job.End) []string {
	var kept map[string][]string
	if text, err := os.ReadFile(filepath.Join(f.Dir, failuresFile)); err == nil {
		_ = json.Unmarshal(text, &kept)
	}
	all := kept[id]
	add := func(failure string) {
		if !slices.Contains(all, failure) {
			all = append(all, failure)
		}
	}
	for _, failure := range seen.failures {
		add(failure)
	}
	if served != nil {
		for _, fault := range served.Run.Faults {
			if fault.Blame == results.BlameServer {
				add(fault.Detail)
			}
		}
	}
	return all
}

// removeFailures is called once run.json or study.json has them.
func (f *Folder) removeFailures() { _ = os.Remove(filepath.Join(f.Dir, failuresFile)) }
