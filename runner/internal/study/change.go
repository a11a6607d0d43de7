package study

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/job"
	"github.com/pqlab/pqlab/scenarios"
)

// A study is continued only with what it began with, since its runs are
// compared with one another.

// planChange names how a stored study differs from the one asked for, or is empty.
func planChange(previous *results.Study, m *scenarios.Matrix, plan *scenarios.Plan) string {
	was := previous.Matrix
	switch {
	case was.Name != m.Name:
		return "the matrix " + was.Name
	case was.Seed != m.Seed:
		return fmt.Sprintf("the seed %d", was.Seed)
	case !sameJSON(was.Builds, m.Builds):
		return "other builds"
	case !sameJSON(was.Arms, m.Arms):
		return "other arms"
	case !sameJSON(was.Experiments, m.Experiments):
		return "other experiments"
	case previous.Plan.TimeScale != plan.TimeScale:
		return fmt.Sprintf("--time-scale %v", previous.Plan.TimeScale)
	case previous.Plan.RateScale != plan.RateScale:
		return fmt.Sprintf("--rate-scale %v", previous.Plan.RateScale)
	case !sameJSON(previous.Plan.Runs, plan.Runs):
		return fmt.Sprintf("another plan (%d runs, --only %q)", len(previous.Plan.Runs), strings.Join(previous.Plan.Only, ","))
	}
	return ""
}

// sameJSON compares values as they are stored.
func sameJSON[T any](a, b T) bool {
	first, errFirst := json.Marshal(a)
	second, errSecond := json.Marshal(b)
	return errFirst == nil && errSecond == nil && bytes.Equal(first, second)
}

func hardware(h results.Host) string {
	return strings.TrimSpace(fmt.Sprintf("%s %s (%s, cores: %d, threads: %d)", h.InstanceType, h.CPUModel, h.Arch, h.Cores, h.Threads))
}

func (f *Folder) checkLab(now results.Lab) error {
	was := f.Previous.Lab
	if err := f.checkSame("target", hardware(was.Target), hardware(now.Target)); err != nil {
		return err
	}
	return f.checkSame("load host", hardware(was.Load), hardware(now.Load))
}

// checkBuilds compares what went into the binaries. Their hashes may differ,
// since OpenSSL compiles its build time in.
func (f *Folder) checkBuilds(built []job.Built) error {
	recipe := func(b results.Build) string {
		parts := []string{b.Compiler, strings.Join(slices.Concat(b.Flags, b.OpenSSLFlags), " ")}
		for _, library := range b.Footprint.Libraries {
			parts = append(parts, fmt.Sprintf("%s %.12s", library.Name, library.SHA256))
		}
		return fmt.Sprintf("%s %s with %s (%s)", b.Server.Name, b.Server.Version, b.LoadedTLS, strings.Join(parts, "; "))
	}
	for _, now := range built {
		was, err := results.ReadBuild(f.Dir, now.Record.Name)
		if err != nil {
			return err
		}
		if err := f.checkSame("build "+was.Name, recipe(*was), recipe(now.Record)); err != nil {
			return err
		}
	}
	return nil
}

func (f *Folder) checkSame(what, was, now string) error {
	if was == now {
		return nil
	}
	return refuse("cannot continue the study in %s: its %s was %s, and is now %s; start another with --fresh or another --out", f.Dir, what, was, now)
}
