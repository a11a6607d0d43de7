// Package publish copies a study's raw records without what identifies a
// person or a machine, and seals a folder with checksums.
package publish

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/gzip"

	"github.com/pqlab/pqlab/results"
)

// Copy writes the records of study, whose folder is from, to the empty folder
// to, and edits study to match. Nothing else in from is copied. Beside the
// names that the records give away, those in private are removed.
func Copy(ctx context.Context, study *results.Study, from, to string, private []string) error {
	s := &scrubber{}
	s.learn(private...)
	anonymise(study, s)
	// A name that one file gives away may stand bare in an earlier one.
	if err := (pass{ctx: ctx, from: from, edit: s.study}).all(study); err != nil {
		return err
	}
	return pass{ctx: ctx, from: from, to: to, edit: s.text}.all(study)
}

// pass is one reading of a study. Without a folder to write to, it only shows
// the free text to edit and verifies the runs.
type pass struct {
	ctx      context.Context
	from, to string
	edit     edit
}

func (p pass) all(study *results.Study) error {
	for _, build := range study.Plan.Builds(&study.Matrix) {
		if err := p.build(build.Name); err != nil {
			return err
		}
	}
	for _, run := range study.Plan.Runs {
		if err := p.run(run.ID); err != nil {
			return fmt.Errorf("run %s cannot be exported: %w; if it is damaged, restore it, or move its folder away to export it as missing", run.ID, err)
		}
	}
	if p.edit.study(study); p.to == "" {
		return nil
	}
	return results.WriteStudy(p.to, study)
}

func (p pass) build(name string) error {
	build, err := results.ReadBuild(p.from, name)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	entries, err := os.ReadDir(results.BuildDir(p.from, name))
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if log := strings.TrimSuffix(entry.Name(), ".part001"); entry.Type().IsRegular() && path.Ext(log) == ".log" {
			if err := p.file(filepath.Join(results.BuildDir("", name), log), p.edit); err != nil {
				return err
			}
		}
	}
	if p.edit.build(build); p.to == "" {
		return nil
	}
	return results.WriteBuild(p.to, build)
}

func (p pass) run(id string) error {
	run, err := results.ReadRun(p.from, id)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	// New hashes must not be given to a file that has changed since the run.
	if p.to == "" {
		if err := run.Verify(results.RunDir(p.from, id)); err != nil {
			return err
		}
	}
	for i, file := range run.Files {
		name := filepath.Join(results.RunDir("", id), filepath.FromSlash(file.Name))
		switch path.Base(file.Name) {
		case results.EventsFile:
			err = p.events(filepath.Dir(name))
		case results.RequestsFile, results.SamplesFile, results.AccessLogFile:
			if p.to != "" {
				err = p.file(name, byShape)
			}
		default:
			err = p.file(name, p.edit)
		}
		if err == nil && p.to != "" {
			run.Files[i], err = results.HashFile(filepath.Join(p.to, name))
			run.Files[i].Name = file.Name
		}
		if err != nil {
			return err
		}
	}
	if p.edit.run(run); p.to == "" {
		return nil
	}
	return results.WriteRun(p.to, run)
}

func (p pass) events(runDir string) error {
	events, err := results.ReadEvents(filepath.Join(p.from, runDir))
	if err != nil {
		return err
	}
	var out bytes.Buffer
	w := results.NewEventWriter(&out)
	for _, event := range events {
		event.Detail = p.edit(event.Detail)
		if err := w.Write(event); err != nil {
			return err
		}
	}
	if p.to == "" {
		return nil
	}
	return results.WriteFile(filepath.Join(p.to, runDir, results.EventsFile), out.Bytes())
}

// file edits a file line by line. Compressing it anew drops any name in its gzip header.
func (p pass) file(name string, e edit) (err error) {
	source, err := results.Open(filepath.Join(p.from, name))
	if err != nil {
		return err
	}
	defer source.Close()
	var in io.Reader = source
	out := io.Discard
	if p.to != "" {
		target := filepath.Join(p.to, name)
		if err := os.MkdirAll(filepath.Dir(target), 0o755); err != nil {
			return err
		}
		file, createErr := os.Create(target)
		if createErr != nil {
			return createErr
		}
		defer func() { err = errors.Join(err, file.Close()) }()
		out = file
	}
	if path.Ext(name) == ".gz" {
		if in, err = gzip.NewReader(source); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		zip := gzip.NewWriter(out)
		defer func() { err = errors.Join(err, zip.Close()) }()
		out = zip
	}
	lines, buffer := bufio.NewReader(in), bufio.NewWriterSize(out, 64<<10)
	for p.ctx.Err() == nil {
		line, err := lines.ReadString('\n')
		_, _ = buffer.WriteString(e(line)) // Flush reports the error.
		if errors.Is(err, io.EOF) {
			return buffer.Flush()
		} else if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	return p.ctx.Err()
}
