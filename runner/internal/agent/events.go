package agent

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"github.com/pqlab/pqlab/results"
)

// eventLog keeps a run's events, some of which come before its start is known.
type eventLog struct {
	mu      sync.Mutex
	entries []entry
}

type entry struct {
	at    time.Time
	event results.Event
}

func (l *eventLog) record(arm string, at time.Time, event results.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	event.Server = arm
	l.entries = append(l.entries, entry{at, event})
}

// encode returns the events so far in order of time.
func (l *eventLog) encode(start time.Time) ([]byte, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	slices.SortStableFunc(l.entries, func(a, b entry) int { return a.at.Compare(b.at) })
	var data bytes.Buffer
	w := results.NewEventWriter(&data)
	for _, e := range l.entries {
		e.event.At = e.at.Sub(start)
		if err := w.Write(e.event); err != nil {
			return nil, err
		}
	}
	return data.Bytes(), nil
}

// exits counts the processes that were seen to end.
func (l *eventLog) exits() (n int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		if e.event.Kind == results.EventExit {
			n++
		}
	}
	return n
}

// running lists the processes of the server that started on arm.
func (l *eventLog) running(arm string) (pids []int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, e := range l.entries {
		switch {
		case e.event.Server != arm:
		case e.event.Kind == results.EventSpawn:
			pids = append(pids, e.event.PID)
		case e.event.Kind == results.EventExit:
			pids = slices.DeleteFunc(pids, func(pid int) bool { return pid == e.event.PID })
		}
	}
	return pids
}
