package report

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"syscall"

	"github.com/pqlab/pqlab/analysis/internal/table"
	"github.com/pqlab/pqlab/analysis/internal/verdict"
	"github.com/pqlab/pqlab/results"
)

const usage = `Usage: pqlab report DIR...   (or: go run ./analysis DIR...)

Writes summary.md, summary.json and tables/*.csv in each results folder, and
prints the main tables, the findings and the verdict.

Exit status: 0 pass, 1 fail, 2 bad usage or input, 3 inconclusive, 130 interrupted.
`

// Main analyses the results folders that args name, without the program's own
// name, and returns the exit status. If any is not a study that it can read, it
// writes nothing.
func Main(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	out := &checkedWriter{Writer: stdout}
	status := command(ctx, args, out, stderr)
	// A reader such as head may leave early by choice.
	if out.err == nil || errors.Is(out.err, syscall.EPIPE) {
		return status
	}
	fmt.Fprintf(stderr, "cannot print the report: %v; read summary.md in the results folder\n", out.err)
	return cmp.Or(status, exitInconclusive)
}

// checkedWriter remembers its first error.
type checkedWriter struct {
	io.Writer
	err error
}

func (w *checkedWriter) Write(p []byte) (int, error) {
	n, err := w.Writer.Write(p)
	w.err = cmp.Or(w.err, err)
	return n, err
}

func command(ctx context.Context, args []string, stdout, stderr io.Writer) int {
	flags := flag.NewFlagSet("report", flag.ContinueOnError)
	flags.SetOutput(io.Discard)
	err := flags.Parse(args)
	if errors.Is(err, flag.ErrHelp) {
		fmt.Fprint(stdout, usage)
		return exitPass
	}
	dirs := flags.Args()
	if err == nil && len(dirs) == 0 {
		err = errors.New("name a results folder")
	}
	if err != nil {
		fmt.Fprintf(stderr, "%v\n\n%s", err, usage)
		return exitUsage
	}
	studies := make([]*results.Study, len(dirs))
	for i, dir := range dirs {
		if studies[i], err = results.ReadStudy(dir); err != nil {
			fmt.Fprintln(stderr, table.Plain(err.Error()))
			return exitUsage
		}
	}

	verdicts := make([]verdict.Verdict, len(dirs))
	for i, dir := range dirs {
		if len(dirs) > 1 {
			fmt.Fprintf(stdout, "== %s\n", table.Plain(dir))
		}
		r, err := generate(ctx, dir, studies[i])
		switch {
		case err == nil:
			r.Print(stdout)
			verdicts[i] = r.summary.Verdict
		case ctx.Err() != nil:
			fmt.Fprintln(stderr, "interrupted")
			return exitInterrupted
		default:
			fmt.Fprintln(stderr, table.Plain(err.Error()))
			fmt.Fprintln(stdout, "verdict: inconclusive (the analysis could not finish)")
			verdicts[i] = verdict.Inconclusive
		}
		if len(dirs) > 1 {
			fmt.Fprintln(stdout)
		}
	}
	worst := verdict.Worst(verdicts)
	if len(dirs) > 1 {
		fmt.Fprintf(stdout, "verdict: %s (the worst of %d studies)\n", worst, len(dirs))
	}
	return exitCode(worst)
}
