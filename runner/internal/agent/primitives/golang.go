package primitives

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sys/unix"

	"github.com/pqlab/pqlab/results"
)

func goOperations(algorithm string) []operation {
	generate := goKEM(algorithm)
	if generate == nil {
		return nil
	}
	timed := func(name string, do func(key kemKey, share, ciphertext []byte) error) operation {
		return operation{algorithm: algorithm, name: name, start: func(context.Context) (timer, error) {
			key, ciphertext, err := exchange(generate)
			if err != nil {
				return nil, err
			}
			share := key.share()
			return &goTimer{do: func() error { return do(key, share, ciphertext) }}, nil
		}}
	}
	return []operation{
		timed(results.OpKeygen, func(kemKey, []byte, []byte) error { _, err := generate(); return err }),
		timed(results.OpEncapsulate, func(key kemKey, _, _ []byte) error { _, _, err := key.encapsulate(); return err }),
		timed(results.OpDecapsulate, func(key kemKey, _, ciphertext []byte) error { _, err := key.decapsulate(ciphertext); return err }),
		timed(results.OpRespond, func(key kemKey, share, _ []byte) error { _, _, err := respond(key, share); return err }),
	}
}

// respond encapsulates as a server does, to a key of that kind which it first decodes.
func respond(kind kemKey, share []byte) (secret, ciphertext []byte, err error) {
	peer, err := kind.decode(share)
	if err != nil {
		return nil, nil, err
	}
	return peer.encapsulate()
}

// exchange makes a key and a ciphertext, and checks that both sides agree.
func exchange(generate func() (kemKey, error)) (key kemKey, ciphertext []byte, err error) {
	if key, err = generate(); err != nil {
		return nil, nil, err
	}
	sent, ciphertext, err := respond(key, key.share())
	if err != nil {
		return nil, nil, err
	}
	received, err := key.decapsulate(ciphertext)
	if err == nil && !bytes.Equal(sent, received) {
		err = errors.New("the two sides' secrets differ")
	}
	return key, ciphertext, err
}

// goTimer charges the whole process's time, so that collecting garbage counts.
type goTimer struct {
	do    func() error
	count int
	cpu   time.Duration
}

func (t *goTimer) take(turn time.Duration) error {
	before, err := readClock(unix.CLOCK_PROCESS_CPUTIME_ID)
	if err != nil {
		return err
	}
	for end, more := time.Now().Add(turn), true; more; more = time.Until(end) > 0 {
		if err := t.do(); err != nil {
			return err
		}
		t.count++
	}
	after, err := readClock(unix.CLOCK_PROCESS_CPUTIME_ID)
	t.cpu += after - before
	return err
}

func (t *goTimer) finish() (int, time.Duration, error) { return t.count, t.cpu, nil }

func (*goTimer) close() {}

func readClock(id int32) (time.Duration, error) {
	var now unix.Timespec
	if err := unix.ClockGettime(id, &now); err != nil {
		return 0, fmt.Errorf("read CPU time: %w", err)
	}
	return time.Duration(now.Nano()), nil
}
