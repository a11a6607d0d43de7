//go:build linux

package host

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/pqlab/pqlab/runner/internal/labs/local"
	"github.com/pqlab/pqlab/runner/internal/labs/remote"
)

func TestAdviceComesLongBeforeAHostIsGivenUp(t *testing.T) {
	gone, err := local.Start(t.Context(), t.TempDir())
	check(t, err)
	check(t, gone.Close())
	for name, reach := range map[string]func(context.Context, *redialer) error{
		"at the start": func(ctx context.Context, l *redialer) error { return l.open(ctx) },
		"later": func(ctx context.Context, l *redialer) error {
			return l.do(ctx, func(*remote.Conn) error { return nil })
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			var advised []time.Duration
			say := func(line string) {
				if strings.Contains(line, "renew it") {
					advised = append(advised, time.Since(began))
				}
			}
			err := reach(t.Context(), &redialer{name: "target", spec: gone.Target, Options: Options{Say: say, BootTimeout: 8 * time.Minute, Advice: "renew it"}})
			if _, silent := errors.AsType[*remote.ConnError](err); !silent || len(advised) != 1 || advised[0] > 2*time.Minute {
				t.Errorf("%s: got %v, with advice after %v", name, err, advised)
			}
		})
	}
}
