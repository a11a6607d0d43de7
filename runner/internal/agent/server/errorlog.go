package server

import (
	"io"
	"math"
	"os"
)

// Tail reads what a log has gained since some moment. A log says when to look
// and gives the server's own message; it never decides an outcome alone.
type Tail struct {
	path string
	from int64
}

// OpenLog opens AccessFile or ErrorFile for appending.
func (in *Instance) OpenLog(name string) (*os.File, error) {
	return os.OpenFile(in.Path(name), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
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
