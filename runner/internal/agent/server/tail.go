package server

import (
	"io"
	"math"
	"os"
)

// Tail reads what a log has gained since some moment. A log says when to look
// and gives the server's own words; it never decides an outcome alone.
type Tail struct {
	path string
	from int64
}

// Log returns the whole error log, and all that it will gain.
func (in *Instance) Log() Tail { return Tail{path: in.Path(ErrorFile)} }

// Tail returns what the error log gains from now on.
func (in *Instance) Tail() Tail {
	t := in.Log()
	if info, err := os.Stat(t.path); err == nil {
		t.from = info.Size()
	}
	return t
}

// Text is empty if the log cannot be read.
func (t Tail) Text() string {
	file, err := os.Open(t.path)
	if err != nil {
		return ""
	}
	defer file.Close()
	data, _ := io.ReadAll(io.NewSectionReader(file, t.from, math.MaxInt64-t.from))
	return string(data)
}
