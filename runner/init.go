package main

import (
	"fmt"
	"io"
	"os"

	"github.com/pqlab/pqlab/runner/internal/draft"
)

const (
	// maxInitInput is far above the dump of a server with thousands of sites.
	maxInitInput = 64 << 20
	// These are the limits of a matrix's decision.
	maxPeakRate, maxCores = 1_000_000_000, 100_000
)

type initCommand struct {
	BuildInfo   string `placeholder:"FILE" help:"What nginx -V prints (to stderr)."`
	Config      string `placeholder:"FILE" help:"What nginx -T prints, or a plain nginx.conf."`
	Certificate string `placeholder:"FILE" help:"The public chain that ssl_certificate names; without it the report gives no headroom."`
	PeakRate    *int   `placeholder:"N" help:"Production's most new connections a second, at which headroom is judged."`
	Cores       *int   `placeholder:"N" help:"The cores that serve that peak."`
}

func (initCommand) Help() string {
	return "The matrix goes to stdout, and warnings of hazards in the config to stderr. A FILE of - is stdin, and one file may hold both outputs. " +
		"With no input, the matrix is a starter to edit. init never runs the config, opens a file that it names, or contacts anything."
}

func (cmd *initCommand) Run(c *call) error {
	var in draft.Input
	if cmd.PeakRate != nil || cmd.Cores != nil {
		if cmd.PeakRate == nil || cmd.Cores == nil {
			return usagef("--peak-rate and --cores go together (give production's most new connections a second, and the cores that serve them)")
		}
		in.PeakRate, in.Cores = *cmd.PeakRate, *cmd.Cores
		if in.PeakRate < 1 || in.PeakRate > maxPeakRate || in.Cores < 1 || in.Cores > maxCores {
			return usagef("--peak-rate %d --cores %d is out of range (give a rate from 1 to %d, and from 1 to %d cores)", in.PeakRate, in.Cores, maxPeakRate, maxCores)
		}
	}
	// A pipe can be read only once, however many flags name it.
	read := map[string]*draft.File{"": nil}
	for _, name := range []string{cmd.BuildInfo, cmd.Config, cmd.Certificate} {
		if _, done := read[name]; !done {
			file, err := c.readInitInput(name)
			if err != nil {
				return usageError{err}
			}
			read[name] = file
		}
	}
	in.BuildInfo, in.Config, in.Certificate = read[cmd.BuildInfo], read[cmd.Config], read[cmd.Certificate]
	draft, err := draft.New(in)
	if err != nil {
		return usageError{err}
	}
	if _, err := io.WriteString(c.stdout, draft.Matrix); err != nil {
		return err
	}
	for _, warning := range draft.Warnings {
		fmt.Fprintln(c.stderr, "warning:", warning)
	}
	for _, note := range draft.Notes {
		fmt.Fprintln(c.stderr, "note:", note)
	}
	return nil
}

// readInitInput reads a file or stdin, and gives way to Ctrl-C while it waits.
func (c *call) readInitInput(name string) (*draft.File, error) {
	file, done := &draft.File{Name: name}, make(chan error, 1)
	if name == "-" {
		file.Name = "stdin"
	}
	go func() {
		var err error
		source := os.Stdin
		if name != "-" {
			if source, err = os.Open(name); err != nil {
				done <- err
				return
			}
			defer source.Close()
		}
		file.Data, err = io.ReadAll(io.LimitReader(source, maxInitInput+1))
		done <- err
	}()
	select {
	case <-c.ctx.Done():
		return nil, c.ctx.Err()
	case err := <-done:
		if err != nil {
			return nil, fmt.Errorf("%w (give a readable file, or - for stdin)", err)
		}
	}
	if len(file.Data) > maxInitInput {
		return nil, fmt.Errorf("%s is larger than the limit of %d MiB (is it the right file?)", file.Name, maxInitInput>>20)
	}
	return file, nil
}
