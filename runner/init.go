package main

import (
	"fmt"
	"io"
	"runtime/debug"
	"slices"

	"github.com/pqlab/pqlab/runner/internal/draft"
)

type initCommand struct {
	BuildInfo   string   `placeholder:"FILE" help:"What nginx -V prints (to stderr)."`
	Config      string   `placeholder:"FILE" help:"What nginx -T prints, or a plain nginx.conf."`
	Certificate []string `placeholder:"FILE" sep:"none" help:"The public chain that ssl_certificate names; without it the report gives no headroom. Repeat it for a second chain, and the costlier is rehearsed."`
	PeakRate    *int     `placeholder:"N" help:"Production's most new connections a second, at which headroom is judged."`
	Cores       *int     `placeholder:"N" help:"The cores that serve that peak."`
}

func (initCommand) Help() string {
	return "The matrix goes to stdout, and warnings of hazards in the config to stderr. A FILE of - is stdin, and one file may hold both outputs. " +
		"With no input, the matrix is a starter to edit. init never runs the config, opens a file that it names, or contacts anything."
}

func (cmd *initCommand) Run(c *call) error {
	var in draft.Input
	var err error
	if in.PeakRate, in.Cores, err = peak(cmd.PeakRate, cmd.Cores); err != nil {
		return usageError{err}
	}
	previousLimit := debug.SetMemoryLimit(-1) // A negative limit only reads it.
	debug.SetMemoryLimit(min(previousLimit, draft.MemoryLimit))
	defer debug.SetMemoryLimit(previousLimit)
	var drafted draft.Draft
	if err := interruptibly(c.ctx, func() (err error) {
		if err = cmd.readInputs(&in); err == nil {
			drafted, err = draft.New(in)
		}
		return err
	}); err != nil {
		return err
	}
	if _, err := io.WriteString(c.stdout, drafted.Matrix); err != nil {
		return err
	}
	for _, warning := range drafted.Warnings {
		fmt.Fprintln(c.stderr, "warning:", warning)
	}
	for _, note := range drafted.Notes {
		fmt.Fprintln(c.stderr, "note:", note)
	}
	return nil
}

// readInputs reads each file once, however many flags name it, as a pipe requires.
func (cmd *initCommand) readInputs(in *draft.Input) error {
	read, left := map[string]*draft.File{"": nil}, draft.MaxInput
	for i, name := range append([]string{cmd.BuildInfo, cmd.Config}, cmd.Certificate...) {
		if _, done := read[name]; !done {
			file, err := readPaste(name, left)
			if err != nil {
				return err
			}
			read[name], left = file, left-len(file.Data)
		}
		if i >= 2 && name != "" && !slices.Contains(in.Certificates, read[name]) {
			in.Certificates = append(in.Certificates, read[name])
		}
	}
	in.BuildInfo, in.Config = read[cmd.BuildInfo], read[cmd.Config]
	return nil
}
