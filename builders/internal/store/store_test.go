package store

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

func fillOK(out, _ string) error {
	return os.WriteFile(filepath.Join(out, "file"), []byte("ok"), 0o644)
}

func TestConcurrentCallersShareOneFill(t *testing.T) {
	s := Store{Root: t.TempDir(), Say: func(string) {}}
	var fills, fresh atomic.Int32
	var callers sync.WaitGroup
	for range 8 {
		callers.Go(func() {
			_, cached, err := s.Ensure(t.Context(), Entry{Key: "a/b"}, func(out, work string) error {
				fills.Add(1)
				return fillOK(out, work)
			})
			if err != nil {
				t.Error(err)
			}
			if !cached {
				fresh.Add(1)
			}
		})
	}
	callers.Wait()
	if fills.Load() != 1 || fresh.Load() != 1 {
		t.Errorf("%d fills, %d not marked as cached", fills.Load(), fresh.Load())
	}
}

func TestDamageIsAnnouncedAndRepaired(t *testing.T) {
	for name, damage := range map[string]func(dir string) error{
		"changed":     func(dir string) error { return os.WriteFile(filepath.Join(dir, "file"), []byte("no"), 0o644) },
		"removed":     func(dir string) error { return os.Remove(filepath.Join(dir, "file")) },
		"no manifest": func(dir string) error { return os.Truncate(filepath.Join(dir, manifestName), 0) },
	} {
		t.Run(name, func(t *testing.T) {
			var said string
			s, entry := Store{Root: t.TempDir(), Say: func(line string) { said += line }}, Entry{Key: "key", Title: "thing"}
			dir, _, err := s.Ensure(t.Context(), entry, fillOK)
			// The second folder is what a killed process leaves.
			if err := errors.Join(err, damage(dir), os.MkdirAll(dir+".tmp/out", 0o755)); err != nil {
				t.Fatal(err)
			}
			_, cached, err := s.Ensure(t.Context(), entry, fillOK)
			data, _ := os.ReadFile(filepath.Join(dir, "file"))
			if err != nil || cached || string(data) != "ok" || !strings.Contains(said, "thing is damaged") {
				t.Errorf("error %v, cached %v, contents %q, said %q", err, cached, data, said)
			}
		})
	}
}

func TestWaitingForALockCanBeCancelled(t *testing.T) {
	s, entry := Store{Root: t.TempDir(), Say: func(string) {}}, Entry{Key: "key"}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	err := s.Exclusively(t.Context(), entry, func(string) error {
		_, _, err := s.Ensure(ctx, entry, fillOK)
		return err
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
