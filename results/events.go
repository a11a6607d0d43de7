package results

import (
	"encoding/json"
	"io"
	"path/filepath"
	"sync"
)

// EventWriter writes events.jsonl. Several goroutines may use it at once.
type EventWriter struct {
	mu      sync.Mutex
	encoder *json.Encoder
}

// NewEventWriter returns a writer that hands each event to w as one write.
func NewEventWriter(w io.Writer) *EventWriter {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return &EventWriter{encoder: encoder}
}

// Write adds a line.
func (w *EventWriter) Write(event Event) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.encoder.Encode(event)
}

// ScanEvents calls f on each of a run's events, in the order they were written, and
// returns the first error from f as it is.
func ScanEvents(runDir string, f func(Event) error) error {
	return scanLines(filepath.Join(runDir, EventsFile), func(r *lineReader, line []byte) error {
		var event Event
		if err := json.Unmarshal(line, &event); err != nil {
			return r.locate(err)
		}
		return f(event)
	})
}

// ReadEvents reads all of a run's events into memory.
func ReadEvents(runDir string) ([]Event, error) {
	var events []Event
	err := ScanEvents(runDir, func(event Event) error {
		events = append(events, event)
		return nil
	})
	if err != nil {
		return nil, err
	}
	return events, nil
}
