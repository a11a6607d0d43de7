package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/pqlab/pqlab/scenarios"
)

type listCommand struct{}

func (listCommand) Run(c *call) error {
	var out strings.Builder
	for _, name := range scenarios.Builtins() {
		m, err := scenarios.Load(name)
		if err != nil {
			return err
		}
		plan, err := scenarios.NewPlan(m, scenarios.Options{})
		if err != nil {
			return err
		}
		out.WriteString(wrapColumn(name, m.Description))
		out.WriteString(wrapColumn("", fmt.Sprintf("%d runs, %v: %s", len(plan.Runs), plan.Length().Round(time.Second), strings.Join(experimentNames(m), ", "))))
		out.WriteString("\n")
	}
	_, err := fmt.Fprintln(c.stdout, out.String()+"Run one with --matrix NAME, and some of its experiments with --only NAME,NAME.")
	return err
}

// experimentNames names each experiment as the matrix does, once for all that vary derives from it.
func experimentNames(m *scenarios.Matrix) (names []string) {
	for _, experiment := range m.Experiments {
		names = append(names, cmp.Or(experiment.Base, experiment.Name))
	}
	return slices.Compact(names)
}

// wrapColumn wraps text in a column to the right of the label.
func wrapColumn(label, text string) string {
	const indent, width = 13, 80
	done, line := "", fmt.Sprintf("%-*s", indent, label)
	for word := range strings.FieldsSeq(text) {
		if len(line)+1+len(word) > width {
			done, line = done+line+"\n", strings.Repeat(" ", indent)
		}
		line += " " + word
	}
	return done + line + "\n"
}
