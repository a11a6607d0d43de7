// Package prompt asks a person for a passphrase.
package prompt

import (
	"context"
	"errors"
	"fmt"
	"os"

	"golang.org/x/term"
)

// Secret asks at the controlling terminal, without echo, whatever is redirected.
func Secret(ctx context.Context, question string) ([]byte, error) {
	noTerminal := errors.New("there is no terminal to ask at")
	tty, err := os.OpenFile("/dev/tty", os.O_RDWR, 0)
	if err != nil {
		return nil, noTerminal
	}
	fd := int(tty.Fd())
	before, err := term.GetState(fd)
	if err != nil {
		_ = tty.Close()
		return nil, noTerminal
	}
	defer tty.Close()
	// A status line that is being redrawn wipes the cursor's line and the one
	// above it, so the prompt goes above both.
	fmt.Fprint(tty, question+"\n\n")

	type answer struct {
		text []byte
		err  error
	}
	typed := make(chan answer, 1)
	go func() {
		text, err := term.ReadPassword(fd)
		typed <- answer{text, err}
	}()
	select {
	case a := <-typed:
		return a.text, a.err
	case <-ctx.Done():
		// The read cannot be stopped, but the echo must come back.
		return nil, errors.Join(ctx.Err(), term.Restore(fd, before))
	}
}
