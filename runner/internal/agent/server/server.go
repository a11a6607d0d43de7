// Package server drives a TLS server as an operator would, and observes it.
//
// A master is a process that reads the config and starts workers; a worker
// answers connections. A server's family is every process in the session of
// its first master. Each kind of server has a subpackage with a Start function.
package server

import (
	"context"
	"errors"
	"time"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/scenarios"
)

// ErrPortBusy means that something else listens on a server's address.
var ErrPortBusy = errors.New("the port is in use")

// Arm is an arm with the files that it needs.
type Arm struct {
	scenarios.Arm
	// Binary is a path in the build cache, and SHA256 the hash it must have.
	Binary, SHA256 string
	Certificate    builders.Certificate
	// Version and Flags are the binary's. One that is Supplied may have paths outside
	// the server's folder compiled in.
	Version  string
	Flags    []string
	Supplied bool
}

// Spec describes a server to start.
type Spec struct {
	// Dir is made by Start, and must not hold anything. It holds keys: the
	// caller removes it after Collect.
	Dir string
	// Address is the ip:port to listen on and to probe.
	Address string
	// Start names the first arm. Arms has it and every arm that a step names.
	Start string
	Arms  map[string]Arm
	// DefaultWorkers applies to an arm that sets no number.
	DefaultWorkers int
	// Record receives events, without At and Server. It must be safe for
	// concurrent use and must not call the Server.
	Record func(at time.Time, e results.Event)
}

// Server is a running server.
type Server interface {
	// Do carries out a step, counted from 1, and reports what was observed,
	// without Start and End. It must not overlap another Do, or Stop.
	Do(ctx context.Context, number int, step scenarios.Step) results.Step
	// Usage samples the server, and notices processes that came or went. It
	// may be called during Do.
	Usage(memory bool) sample.Usage
	// Faults lists what has gone wrong so far outside any step's outcome.
	Faults() []results.Fault
	// Stop ends every process, gracefully at first so that logs are flushed,
	// within a bounded time. Further calls return the first one's result.
	Stop() error
	// Collect, after Stop, writes the logs and every config into the folder
	// dst, never a key, and lists the workers that were seen.
	Collect(dst string) ([]results.Worker, error)
}
