package host

import (
	"context"
	"io"
	"path"

	"github.com/pqlab/pqlab/runner/internal/job"
	"github.com/pqlab/pqlab/runner/internal/labs/remote"
)

// PutInput uploads what write writes to the host's sources, under its hash, unless it is there.
func (h *Host) PutInput(ctx context.Context, sha256 string, write func(io.Writer) error) error {
	sent := path.Join(h.Dir, job.SourcesDir, sha256)
	if found, err := h.hasFile(ctx, sent, sha256); found || err != nil {
		return err
	}
	return h.conn.doWithTimeout(ctx, transferTimeout, func(ctx context.Context, c *remote.Conn) error {
		r, w := io.Pipe()
		defer r.Close()
		go func() { w.CloseWithError(write(w)) }()
		return c.Upload(ctx, r, sent, 0o600)
	})
}
