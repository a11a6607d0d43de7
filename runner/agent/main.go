// Command agent carries out pqlab's jobs on a lab's hosts. The runner uploads
// and starts it; it is not for use by hand.
package main

import (
	"os"

	"github.com/pqlab/pqlab/runner/internal/agent"
)

func main() {
	os.Exit(agent.Main(nil, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
