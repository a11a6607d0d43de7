package server

import (
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/pqlab/pqlab/results"
)

// Save has Collect write a file, which must hold no key.
func (in *Instance) Save(name string, data []byte) { in.saved[name] = data }

// Collect, after Stop, writes the logs and every config that was installed into
// the folder dst, never a key, and lists the workers that were seen.
func (in *Instance) Collect(dst string) ([]results.Worker, error) {
	if len(in.Tracker.Running()) > 0 {
		return nil, fmt.Errorf("%s still runs, so its logs are incomplete; stop it first", in.title())
	}
	if err := os.MkdirAll(dst, 0o755); err != nil {
		return nil, err
	}
	// The access log comes first, since converting it may add to the error log.
	err := errors.Join(
		copyFile(filepath.Join(dst, results.AccessLogFile), in.Path(AccessFile), 0o644, in.compressAccessLog),
		copyFile(filepath.Join(dst, results.ErrorLogFile), in.Path(ErrorFile), 0o644, verbatim),
		copyFile(filepath.Join(dst, opensslFile), in.Path(opensslFile), 0o644, verbatim),
	)
	for name, data := range in.saved {
		err = errors.Join(err, os.WriteFile(filepath.Join(dst, name), data, 0o644))
	}
	if err != nil {
		return nil, fmt.Errorf("collect %s's logs and configs: %w", in.title(), err)
	}
	var workers []results.Worker
	for _, p := range in.Tracker.Seen() {
		if p.Role == Worker {
			workers = append(workers, results.Worker{PID: p.PID, Build: p.Build, Config: p.Config})
		}
	}
	return workers, nil
}

// compressAccessLog is done here and not by the server, whose CPU time is measured.
func (in *Instance) compressAccessLog(dst io.Writer, raw io.Reader) error {
	packed := gzip.NewWriter(dst)
	if in.Kind.ConvertLog == nil {
		return errors.Join(verbatim(packed, raw), packed.Close())
	}
	errorLog, err := in.OpenLog(ErrorFile)
	if err != nil {
		return err
	}
	return errors.Join(in.Kind.ConvertLog(packed, errorLog, raw), packed.Close(), errorLog.Close())
}
