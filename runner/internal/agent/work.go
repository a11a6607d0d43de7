package agent

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/job"
	"github.com/pqlab/pqlab/runner/internal/sleep"
	"github.com/pqlab/pqlab/scenarios"
)

// peerEndWait is how long a job that has lost its peer delays its End. The
// runner reports the first End, and the peer's has the cause.
const peerEndWait = 5 * time.Second

// work carries out the job, in the process that launch started.
func (f folder) work() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP)
	defer stop()
	var spec job.Spec
	if err := readJSON(f.path(specFile), &spec); err != nil {
		return err
	}
	file, err := os.OpenFile(f.path(journalFile), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	journal := &journal{file: file}

	var end job.End
	switch {
	case spec.Build != nil:
		end, err = build(ctx, *spec.Build, f, journal)
	case spec.Survey != nil:
		end.Surveys, err = surveyArms(ctx, *spec.Survey, f)
	case spec.Serve != nil:
		end.Run, err = runOnTarget(ctx, *spec.Serve, spec.Place, f, journal)
	case spec.Load != nil:
		end.Run, err = generateLoad(ctx, *spec.Load, spec.Place, f, journal)
	default:
		err = errors.New("the job has nothing to do")
	}
	if err == nil {
		end.Files, err = manifest(f.out())
	}
	if err != nil {
		end = f.endWithError(ctx, end.Run, err)
		// Nothing will be fetched, and a full disk needs the room for the End.
		_ = os.RemoveAll(f.out())
	}
	if end.Transient && errors.Is(err, errPeerLost) {
		_ = sleep.For(ctx, peerEndWait)
	}
	if failed := journal.add(job.Update{End: &end}); failed != nil {
		return errors.Join(err, failed)
	}
	return nil
}

// runOnTarget is the target's part of a run, by its mode.
func runOnTarget(ctx context.Context, spec job.Serve, place job.Place, f folder, journal *journal) (results.Run, error) {
	switch spec.Run.Mode() {
	case scenarios.ModeTrace:
		return runTrace(ctx, spec, place, f, journal)
	case scenarios.ModeTwin:
		return rehearseOnTwin(ctx, spec, f, journal)
	case scenarios.ModePrimitives:
		return timePrimitives(ctx, spec, journal)
	}
	return serve(ctx, spec, place, f, journal)
}

// manifest identifies every file beneath dir, and puts it on the disk, so that
// an End which survives a reboot promises only what survived with it.
func manifest(dir string) ([]results.File, error) {
	var files []results.File
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := results.HashFile(filepath.Join(dir, name))
		file.Name = name
		files = append(files, file)
		return errors.Join(err, syncFile(filepath.Join(dir, name)))
	})
	return files, err
}

func syncFile(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(file.Sync(), file.Close())
}
