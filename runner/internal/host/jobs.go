package host

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/job"
	"github.com/pqlab/pqlab/runner/internal/remote"
)

// JobError reports a job that the agent could not carry out. The host itself
// is still in reach.
type JobError struct{ Host, Detail string }

func (e *JobError) Error() string { return e.Host + ": " + e.Detail }

// Jobs lists the jobs that are on the host, running or not.
func (h *Host) Jobs(ctx context.Context) ([]job.State, error) {
	return ask[[]job.State](ctx, h, job.CommandList, struct{}{})
}

// Do starts a job, unless the host has one of that ID, and follows it to its
// end. Each update before that goes to see, once.
func (h *Host) Do(ctx context.Context, id string, spec job.Spec, see func(job.Update)) (*job.End, error) {
	input, err := json.Marshal(spec)
	if err != nil {
		return nil, err
	}
	if _, err := h.call(ctx, input, job.CommandLaunch, id); err != nil {
		return nil, err
	}
	var end *job.End
	seen := 0
	err = h.link.do(ctx, func(c *remote.Conn) error {
		r, w := io.Pipe()
		defer r.Close()
		ran := make(chan error, 1)
		go func() {
			ran <- c.Run(ctx, remote.Command{Args: h.command(job.CommandWatch, id), Stdout: w})
			_ = w.Close()
		}()
		for n, updates := 0, json.NewDecoder(r); end == nil; n++ {
			var update job.Update
			if err := updates.Decode(&update); err != nil {
				_, _ = io.Copy(io.Discard, r)
				if cause := <-ran; cause != nil {
					return cause
				}
				return fmt.Errorf("%s: the journal of job %s breaks off: %w", h.Name, id, err)
			}
			if end = update.End; end == nil && n == seen {
				seen++
				see(update)
			}
		}
		return nil
	})
	if err == nil && end.Error != "" {
		err = &JobError{h.Name, end.Error}
	}
	return end, err
}

// Remove stops a job and its servers, and deletes its files. The job need not exist.
func (h *Host) Remove(ctx context.Context, id string) error {
	_, err := h.call(ctx, nil, job.CommandRemove, id)
	return err
}

// Fetch downloads a job's files into dir. Each appears only once its hash has
// been checked.
func (h *Host) Fetch(ctx context.Context, id string, files []results.File, dir string) error {
	for _, file := range files {
		if !fs.ValidPath(file.Name) || file.Name == "." {
			return fmt.Errorf("%s: the agent names a file outside its job: %q", h.Name, file.Name)
		}
		err := h.link.within(ctx, transferTime, func(ctx context.Context, c *remote.Conn) error {
			return fetch(ctx, c, path.Join(job.OutDir(h.Dir, id), file.Name), filepath.Join(dir, file.Name), file)
		})
		if err != nil {
			return fmt.Errorf("fetch %s: %w", file.Name, err)
		}
	}
	return nil
}

func fetch(ctx context.Context, c *remote.Conn, from, to string, want results.File) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o755); err != nil {
		return err
	}
	part, err := os.Create(to + ".part")
	if err != nil {
		return err
	}
	defer os.Remove(part.Name())
	defer part.Close()
	if err := c.Download(ctx, from, part); err != nil {
		return err
	}
	if err := part.Sync(); err != nil {
		return err
	}
	got, err := results.HashFile(part.Name())
	if err != nil {
		return err
	}
	if got.SHA256 != want.SHA256 {
		return fmt.Errorf("it arrived with SHA-256 %s, but the agent wrote %s; check the host's disk", got.SHA256, want.SHA256)
	}
	return os.Rename(part.Name(), to)
}
