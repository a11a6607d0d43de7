package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"github.com/pqlab/pqlab/analysis/report"
	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/runner/internal/progress"
	"github.com/pqlab/pqlab/runner/internal/study"
	"github.com/pqlab/pqlab/scenarios"
)

type runCommand struct {
	Matrix string `default:"quick" placeholder:"NAME|FILE" help:"A built-in matrix (see list; default: quick) or a YAML file."`
	labFlag
	Out       string   `placeholder:"DIR" help:"The results folder (default: a new one in results/). An unfinished study there is continued."`
	Fresh     bool     `help:"Start a new study, even if the same one was left unfinished."`
	Only      []string `placeholder:"NAME" help:"Run only these experiments."`
	DryRun    bool     `help:"Print the plan, its time and its cost, and change nothing."`
	TimeScale float64  `default:"1" placeholder:"F" help:"Multiply waits, overlaps, holds, windows and trims by F."`
	RateScale float64  `default:"1" placeholder:"F" help:"Multiply rates by F."`
	Sources   []string `default:"apt,upstream" env:"PQLAB_SOURCES" placeholder:"DIR|apt|upstream" help:"Where to look for source archives, in order (default: apt,upstream)."`
}

func (cmd *runCommand) Run(c *call) error {
	display := progress.New(c.stderr)
	defer display.Close()
	config := study.Config{Command: append([]string{"pqlab"}, c.args...), Display: display}
	if err := cmd.readInput(&config); err != nil {
		return usageError{err}
	}
	chosen, err := cmd.choose(c.ctx, display)
	if err != nil {
		return err
	}
	if config.Folder, err = study.FindFolder(cmd.Out, cmd.Fresh, config.Matrix, config.Plan, chosen.Name); err != nil {
		return err
	}
	todo := config.Folder.Missing(config.Plan)
	if config.Folder.Previous != nil {
		display.Say("continuing the study in %s: %d of %d runs are done (--fresh starts another)",
			config.Folder.Dir, len(config.Plan.Runs)-len(todo.Runs), len(config.Plan.Runs))
	}
	estimate := study.Estimate(config.Matrix, todo)
	if cmd.DryRun {
		display.Close()
		if err := todo.Print(c.stdout); err != nil {
			return err
		}
		_, err := fmt.Fprintln(c.stdout, describe(estimate))
		return err
	}
	display.Say("matrix %s: %d runs; %s", config.Matrix.Name, len(todo.Runs), describe(estimate))

	if config.Cache, err = builders.DefaultCache(); err != nil {
		return err
	}
	l, err := chosen.open(c.ctx, config.Cache)
	if err != nil {
		return err
	}
	defer l.close()
	config.Lab, config.Warnings = l.Lab, l.warnings
	for _, warning := range l.warnings {
		display.Say("warning: %s", warning)
	}
	if err := config.Folder.Open(); err != nil {
		return err
	}
	defer config.Folder.Close()
	err = study.Run(c.ctx, config)
	display.Close()
	return conclude(c, config.Folder, err)
}

// readInput checks all that the user gave, before anything is touched.
func (cmd *runCommand) readInput(config *study.Config) (err error) {
	for flag, scale := range map[string]float64{"--time-scale": cmd.TimeScale, "--rate-scale": cmd.RateScale} {
		if !(scale > 0) || math.IsInf(scale, 0) {
			return fmt.Errorf("%s %v: expected a number above 0, such as 0.1", flag, scale)
		}
	}
	for _, source := range cmd.Sources {
		if source = strings.TrimSpace(source); source == "" {
			continue
		}
		if info, err := os.Stat(source); study.IsFolder(source) && (err != nil || !info.IsDir()) {
			return fmt.Errorf("--sources (or PQLAB_SOURCES): %q is not apt, upstream or a folder", source)
		}
		config.Sources = append(config.Sources, source)
	}
	if len(config.Sources) == 0 {
		return fmt.Errorf("--sources (or PQLAB_SOURCES) is empty; expected a list of apt, upstream and folders")
	}
	if config.Matrix, err = scenarios.Load(cmd.Matrix); err != nil {
		return err
	}
	config.Plan, err = scenarios.NewPlan(config.Matrix, scenarios.Options{Only: cmd.Only, TimeScale: cmd.TimeScale, RateScale: cmd.RateScale})
	return err
}

func describe(e study.Duration) string {
	return fmt.Sprintf("about %v, and up to %v more if the builds are not cached; no cost", e.Runs.Round(time.Second), e.Builds.Round(time.Second))
}

// conclude reports on whatever the study got done, and sets the exit status.
// Stopped is why the study ended early, or nil.
func conclude(c *call, folder *study.Folder, stopped error) error {
	if stopped != nil && (badInput(stopped) || !folder.Begun()) {
		return stopped
	}
	if stopped != nil {
		c.status = c.fail(stopped)
		fmt.Fprintln(c.stderr, "the runs made so far are kept; the same command continues the study")
	}
	findings, err := report.Generate(context.WithoutCancel(c.ctx), folder.Dir)
	if err != nil {
		return fmt.Errorf("the records are in %s, but their analysis failed: %w", folder.Dir, err)
	}
	fmt.Fprintf(c.stdout, "results: %s\n\n", folder.Dir)
	findings.Print(c.stdout)
	if verdict := findings.ExitCode(); verdict != 0 && c.status != exitInterrupted {
		c.status = verdict
	}
	return nil
}
