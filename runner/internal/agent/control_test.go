package agent

import (
	"net"
	"slices"
	"testing"
	"time"

	"github.com/pqlab/pqlab/scenarios"
)

func TestClockOffsetIsFoundWithinItsUncertainty(t *testing.T) {
	t.Parallel()
	const offset = -90 * time.Second
	round := 0
	clock, err := compareClocks(func(message) (int64, error) {
		// Most answers are slow on the way back only.
		now := time.Now()
		if round++; round%4 != 0 {
			time.Sleep(3 * time.Millisecond)
		}
		return now.Add(offset).UnixNano(), nil
	})
	if err != nil || (clock.Offset-offset).Abs() > clock.Uncertainty+time.Microsecond {
		t.Errorf("got %+v, %v; want %v", clock, err, offset)
	}
}

func TestOnlyTheTokenStartsARun(t *testing.T) {
	t.Parallel()
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	for i, token := range []string{"wrong", "right"} {
		c, err := dialControl(t.Context(), listener.Addr().String(), token)
		if err != nil {
			t.Fatal(err)
		}
		defer c.conn.Close()
		go func() { _, _ = c.ask(message{Start: int64(i + 1)}) }()
	}
	peer, err := acceptControl(t.Context(), listener, "right")
	if err != nil {
		t.Fatal(err)
	}
	defer peer.conn.Close()
	got, err := peer.answerUntil(time.Now().Add(time.Minute), func(m message) bool { return m.Start != 0 })
	if err != nil || got.Start != 2 {
		t.Errorf("got %+v, %v; want the start of the second caller", got, err)
	}
}

func TestSamplesFallOnTheEndsOfTheTrimmedSpan(t *testing.T) {
	t.Parallel()
	const ms = time.Millisecond
	run := scenarios.Run{Length: 900 * ms, Method: scenarios.Method{Trim: scenarios.Trim{Start: 100 * ms, End: 150 * ms}}}
	want := []time.Duration{0, 100 * ms, 250 * ms, 500 * ms, 750 * ms, 900 * ms}
	var got []time.Duration
	for _, m := range moments(run) {
		got = append(got, m.due)
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
