// Command analysis derives the tables, findings and verdict of finished studies,
// checks them, and compares labs:
//
//	go run ./analysis [--out DIR] [--check] DIR...
package main

import (
	"context"
	"os"
	"os/signal"

	"github.com/pqlab/pqlab/analysis/report"
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	code := report.Main(ctx, os.Args[1:], os.Stdout, os.Stderr)
	stop()
	os.Exit(code)
}
