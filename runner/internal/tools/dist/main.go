// Command dist packs and installs pqlab, for `make dist`, `make install` and
// `make uninstall`.
package main

import (
	"context"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

type commands struct {
	Archives  archivesCommand  `cmd:"" help:"Write an archive for each platform, and their checksums."`
	Install   installCommand   `cmd:"" help:"Install pqlab for this machine, with its agents and shell completion."`
	Uninstall uninstallCommand `cmd:"" help:"Remove what install wrote."`
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	parsed := kong.Parse(&commands{}, kong.BindTo(ctx, (*context.Context)(nil)), kong.BindTo(os.Stdout, (*io.Writer)(nil)))
	err := parsed.Run()
	stop()
	parsed.FatalIfErrorf(err)
}
