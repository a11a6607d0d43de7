// Build takes each build in a folder of matrices through the builder, and prints
// all that a user would be told.
package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"

	"github.com/pqlab/pqlab/builders"
	"github.com/pqlab/pqlab/scenarios"
)

func main() {
	dir := os.Args[1]
	builder := &builders.Builder{Cache: filepath.Join(dir, "cache"), Sources: []string{dir}, Say: func(line string) { fmt.Println(line) }}
	matrices, _ := filepath.Glob(filepath.Join(dir, "*.yaml"))
	for _, path := range matrices {
		if err := build(context.Background(), builder, path); err != nil {
			fmt.Println(err)
		}
	}
}

func build(ctx context.Context, builder *builders.Builder, path string) error {
	m, err := scenarios.Load(path)
	if err != nil {
		return err
	}
	if err := builder.PrepareFor(ctx, m.Builds); err != nil {
		return err
	}
	compiled, err := builder.Build(ctx, m.Builds[0])
	if err != nil {
		return err
	}
	supplied, err := builder.Build(ctx, scenarios.Build{Name: "mine", Binary: compiled.Binary})
	if err != nil {
		return err
	}
	for _, artifact := range []builders.Artifact{compiled, supplied} {
		library, version := artifact.Record.TLSLibrary()
		fmt.Printf("%s has %s: %v\n", artifact.Record.Name, library.Release(version), artifact)
	}
	_, err = builder.OpenSSL(ctx, m.Builds[0])
	return err
}
