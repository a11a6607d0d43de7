package agent

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/job"
)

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
		end.Built, err = build(ctx, *spec.Build, f.out(), journal)
	case spec.Serve != nil:
		end.Run, err = serve(ctx, *spec.Serve, spec.Place, f, journal)
	case spec.Load != nil:
		end.Run, err = offer(ctx, *spec.Load, spec.Place, f, journal)
	default:
		err = errors.New("the job has nothing to do")
	}
	if err == nil {
		end.Files, err = manifest(f.out())
	}
	if err != nil {
		end = job.End{Error: err.Error()}
	}
	if failed := journal.add(job.Update{End: &end}); failed != nil {
		return errors.Join(err, failed)
	}
	return nil
}

// manifest identifies every file beneath dir.
func manifest(dir string) ([]results.File, error) {
	var files []results.File
	err := fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		file, err := results.HashFile(filepath.Join(dir, name))
		file.Name = name
		files = append(files, file)
		return err
	})
	return files, err
}
