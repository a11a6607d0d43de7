package progress

import (
	"io"
	"os"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

const (
	// refresh is slow because on the local lab drawing competes with the load.
	refresh = 250 * time.Millisecond
	// clearLine removes what the terminal has echoed, such as ^C.
	clearLine = "\r\x1b[K"
)

// terminal draws the status line as a single mpb bar.
type terminal struct {
	progress *mpb.Progress
	bar      *mpb.Bar
	// shown is read by mpb's goroutines, which must never wait for the
	// Display's lock: its holder may be waiting for them.
	shown atomic.Pointer[state]
}

// canRedraw takes NO_COLOR as a wish for no escape sequences at all.
func canRedraw(w io.Writer) bool {
	f, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" || os.Getenv("NO_COLOR") != "" {
		return false
	}
	width, height, err := term.GetSize(int(f.Fd()))
	return err == nil && width > 0 && height > 1
}

func newTerminal(w io.Writer) *terminal {
	t := &terminal{progress: mpb.New(mpb.WithOutput(w), mpb.WithRefreshRate(refresh))}
	t.show(state{})
	t.bar = t.progress.New(0, t, mpb.BarFillerTrim())
	return t
}

// Build implements mpb.BarFillerBuilder.
func (t *terminal) Build() mpb.BarFiller {
	return mpb.BarFillerFunc(func(w io.Writer, stat decor.Statistics) error {
		// Some terminals wrap as soon as the last column is written.
		_, err := io.WriteString(w, clearLine+t.shown.Load().statusLine(stat.AvailableWidth-1, time.Now()))
		return err
	})
}

func (t *terminal) show(s state) { t.shown.Store(&s) }

// print writes text above the status line, unless mpb has given up.
func (t *terminal) print(text string) bool {
	_, err := io.WriteString(t.progress, clearLine+text)
	return err == nil
}

func (t *terminal) close() {
	t.bar.Abort(true)
	t.progress.Wait()
}
