// Command agent carries out pqlab's jobs on a lab's hosts. The runner uploads
// and starts it; it is not for use by hand.
package main

import (
	"context"
	"os"

	"github.com/pqlab/pqlab/runner/internal/agent"
	"github.com/pqlab/pqlab/runner/internal/tls/probe"
)

func main() {
	// In a twin this executable stands in for pqlab, which change.sh calls to verify.
	if len(os.Args) > 1 && os.Args[1] == "probe" {
		os.Exit(probe.Main(context.Background(), os.Args[2:], os.Stdout, os.Stderr))
	}
	os.Exit(agent.Main(nil, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
