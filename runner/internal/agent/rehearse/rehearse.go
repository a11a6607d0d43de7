// Package rehearse tries a change on twins of the user's own server, and records what happens.
//
// The director stays outside the walls, and starts two twins. In each runs a resident: this
// same executable, which serves the director over a pipe, and works on the server as if it
// were the real one. The trial twin gets the change directly: it shows which files the change
// touches, proves the patch, and is the new instance where one is needed. The rehearsal twin
// is changed only by change.sh, under load.
package rehearse

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

// Request is what to rehearse.
type Request struct {
	Run      scenarios.Run
	Decision scenarios.Decision
	// Paths has each input's file or folder on this host, by its hash.
	Paths map[string]string
	// Origin is the run's time zero.
	Origin time.Time
}

// Result is what a rehearsal observed. Script and Patch are nil if it did not get as far.
type Result struct {
	Twin          results.Twin
	Requests      []results.Request
	Script, Patch []byte
	Faults        []results.Fault
}

// InputError says what is wrong with the root or the change that the user gave, and the cure.
type InputError string

func (e InputError) Error() string { return string(e) }

// Write writes the run's files.
func (r *Result) Write(dir string) error {
	var requests bytes.Buffer
	rows := results.NewRequestWriter(&requests)
	for i := range r.Requests {
		if err := rows.Write(&r.Requests[i]); err != nil {
			return err
		}
	}
	err := errors.Join(rows.Close(), r.Twin.Validate(), results.WriteTwin(dir, &r.Twin))
	for name, data := range map[string][]byte{results.RequestsFile: requests.Bytes(), results.ScriptFile: r.Script, results.PatchFile: r.Patch} {
		if data != nil {
			err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), data, 0o600))
		}
	}
	return err
}
