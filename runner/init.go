package main

import (
	"fmt"
	"io"
	"os"
	"runtime/debug"
	"slices"

	"github.com/pqlab/pqlab/runner/internal/draft"
)

// These are the limits of a matrix's decision.
const maxPeakRate, maxCores = 1_000_000_000, 100_000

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
	// Reading may block and drafting may take seconds, so both give way to a signal.
	var drafted draft.Draft
	done := make(chan error, 1)
	go func() {
		err := cmd.readInputs(&in)
		if err == nil {
			drafted, err = draft.New(in)
		}
		done <- err
	}()
	select {
	case <-c.ctx.Done():
		return c.ctx.Err()
	case err := <-done:
		if err != nil {
			return usageError{err}
		}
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
			file, err := readInitInput(name, left)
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

// readInitInput reads a file, or stdin, of at most so many bytes.
func readInitInput(name string, most int) (file *draft.File, err error) {
	const cure = "%w (give a readable file, or - for stdin)"
	file, source := &draft.File{Name: "stdin"}, os.Stdin
	if name != "-" {
		if source, err = os.Open(name); err != nil {
			return nil, fmt.Errorf(cure, err)
		}
		defer source.Close()
		file.Name = name
	}
	if file.Data, err = io.ReadAll(io.LimitReader(source, int64(most)+1)); err != nil {
		return nil, fmt.Errorf(cure, err)
	}
	if len(file.Data) > most {
		return nil, fmt.Errorf("with %s the input is larger than the limit of %d MiB (if it is the right file, delete the entries of its largest map and geo blocks, which init does not need)",
			file.Name, draft.MaxInput>>20)
	}
	return file, nil
}
