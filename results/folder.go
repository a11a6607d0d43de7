package results

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"strings"
)

// The files in a run's folder.
const (
	RequestsFile = "requests.csv.gz"
	EventsFile   = "events.jsonl"
	SamplesFile  = "samples.csv"
)

// The logs in the folder of each of a run's servers.
const (
	AccessLogFile = "access.log.gz"
	ErrorLogFile  = "error.log"
)

// The records that mark a build and a run as complete.
const (
	BuildFile = "build.json"
	RunFile   = "run.json"
)

const studyFile = "study.json"

// WriteStudy writes dir/study.json, in this package's Format.
func WriteStudy(dir string, study *Study) error {
	if err := study.checkNames(); err != nil {
		return err
	}
	stamped := *study
	stamped.Format = Format
	if study.Contents != nil {
		stamped.Contents = new(*study.Contents)
		stamped.Contents.SHA256 = study.checksum()
	}
	return writeJSON(filepath.Join(dir, studyFile), &stamped)
}

// ReadStudy reads dir/study.json. The error is fs.ErrNotExist if there is none.
// The names in the result are safe as parts of a path, and its plan agrees with its matrix.
func ReadStudy(dir string) (*Study, error) {
	path := filepath.Join(dir, studyFile)
	data, err := readFile(path)
	if err != nil {
		return nil, fmt.Errorf("%s is not a results folder (give the folder that holds %s): %w", dir, studyFile, err)
	}
	// The format comes first, because a newer study may not fit these types.
	var head struct {
		Format int `json:"format"`
	}
	if err := decodeJSON(path, data, &head); err != nil {
		return nil, err
	}
	if head.Format < 1 {
		return nil, fmt.Errorf("%s is not a pqlab study: it names no format", path)
	}
	if head.Format > Format {
		return nil, fmt.Errorf("%s is in format %d, and this pqlab reads up to format %d; use a newer pqlab", path, head.Format, Format)
	}
	var study Study
	if err := decodeJSON(path, data, &study); err != nil {
		return nil, err
	}
	if err := cmp.Or(study.checkNames(), study.validate()); err != nil {
		return nil, fmt.Errorf("%s is damaged: %w; restore it from a copy", path, err)
	}
	return &study, nil
}

// BuildDir is the folder of a build within the study at dir.
func BuildDir(dir, name string) string {
	return filepath.Join(dir, "builds", name)
}

// WriteBuild writes the build's build.json.
func WriteBuild(dir string, build *Build) error {
	if err := checkName("build", build.Name); err != nil {
		return err
	}
	return writeJSON(filepath.Join(BuildDir(dir, build.Name), BuildFile), build)
}

// ReadBuild reads a build's build.json. The error is fs.ErrNotExist if the
// build was not made.
func ReadBuild(dir, name string) (*Build, error) {
	if err := checkName("build", name); err != nil {
		return nil, err
	}
	path := filepath.Join(BuildDir(dir, name), BuildFile)
	var build Build
	if err := readJSON(path, &build); err != nil {
		return nil, err
	}
	if build.Name != name {
		return nil, fmt.Errorf("%s records build %q, not %q", path, build.Name, name)
	}
	return &build, nil
}

// RunDir is the folder of a run within the study at dir.
func RunDir(dir, id string) string {
	return filepath.Join(dir, "runs", id)
}

// WriteRun writes the run's run.json, which marks it as complete: its other files
// must be in place first.
func WriteRun(dir string, run *Run) error {
	if err := errors.Join(checkName("run", run.ID), run.checkNames()); err != nil {
		return err
	}
	return writeJSON(filepath.Join(RunDir(dir, run.ID), RunFile), run)
}

// ReadRun reads a run's run.json. The error is fs.ErrNotExist if the run is not
// complete. The paths in the result stay within the run's folder.
func ReadRun(dir, id string) (*Run, error) {
	if err := checkName("run", id); err != nil {
		return nil, err
	}
	path := filepath.Join(RunDir(dir, id), RunFile)
	var run Run
	if err := readJSON(path, &run); err != nil {
		return nil, err
	}
	if run.ID != id {
		return nil, fmt.Errorf("%s records run %q, not %q", path, run.ID, id)
	}
	if err := run.checkNames(); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return &run, nil
}

func (s *Study) checkNames() error {
	var problems []error
	for _, build := range s.Matrix.Builds {
		problems = append(problems, checkName("build", build.Name))
	}
	for _, arm := range s.Matrix.Arms {
		problems = append(problems, checkName("arm", arm.Name))
	}
	for _, experiment := range s.Matrix.Experiments {
		problems = append(problems, checkName("experiment", experiment.Name))
	}
	for _, run := range s.Plan.Runs {
		problems = append(problems, checkName("run", run.ID))
	}
	return errors.Join(problems...)
}

func (r Run) checkNames() error {
	var problems []error
	for _, server := range r.Servers {
		// An empty Dir is the run's own folder.
		if server.Dir != "" {
			problems = append(problems, checkPath(server.Dir))
		}
	}
	for _, file := range r.Files {
		problems = append(problems, checkPath(file.Name))
	}
	return errors.Join(problems...)
}

func checkName(kind, name string) error {
	if name == "." || strings.Contains(name, "/") || checkPath(name) != nil {
		return fmt.Errorf("%s name %q cannot be the name of a folder", kind, name)
	}
	return nil
}

func checkPath(path string) error {
	if !fs.ValidPath(path) || strings.ContainsAny(path, "\\\x00") {
		return fmt.Errorf("%q is not a path within the run's folder", path)
	}
	return nil
}

func writeJSON[T any](path string, record *T) error {
	data, err := json.MarshalIndent(record, "", "  ")
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	return WriteFile(path, append(data, '\n'))
}

func readJSON[T any](path string, record *T) error {
	data, err := readFile(path)
	if err != nil {
		return err
	}
	return decodeJSON(path, data, record)
}

func decodeJSON[T any](path string, data []byte, record *T) error {
	if err := json.Unmarshal(data, record); err != nil {
		return fmt.Errorf("%s is damaged, or pqlab did not write it: %w", path, err)
	}
	return nil
}
