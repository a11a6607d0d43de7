package main

import (
	"context"

	"github.com/pqlab/pqlab/infra/lab"
	"github.com/pqlab/pqlab/runner/internal/locallab"
	"github.com/pqlab/pqlab/runner/internal/progress"
)

type labFlag struct {
	Lab string `default:"auto" placeholder:"auto|local" help:"Where to run."`
}

// chosenLab is a lab that has been found, and not yet touched.
type chosenLab struct {
	lab.Lab
}

// openLab is a lab whose hosts take logins.
type openLab struct {
	lab.Lab
	warnings []string
	close    func()
}

// choose finds the lab, and says which it is.
func (f labFlag) choose(_ context.Context, display *progress.Display) (*chosenLab, error) {
	if f.Lab != "auto" && f.Lab != "local" {
		return nil, usagef("--lab %s: expected auto or local", f.Lab)
	}
	display.Say("lab: local (this machine)")
	return &chosenLab{lab.Lab{Name: "local"}}, nil
}

func (*chosenLab) open(ctx context.Context, cache string) (*openLab, error) {
	local, err := locallab.Start(ctx, cache)
	if err != nil {
		return nil, err
	}
	return &openLab{local.Lab, local.Warnings, func() { _ = local.Close() }}, nil
}
