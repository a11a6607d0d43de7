package progress

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// pty is a pseudo-terminal and all that has been read from it.
type pty struct {
	t           *testing.T
	master, tty *os.File
	seen        string
}

func openPTY(t *testing.T, term string) *pty {
	t.Setenv("TERM", term)
	t.Setenv("NO_COLOR", "")
	check := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	check(err)
	p := &pty{t: t, master: os.NewFile(uintptr(fd), "ptmx")}
	t.Cleanup(func() { _, _ = p.master.Close(), p.tty.Close() })
	check(unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0))
	check(unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, &unix.Winsize{Row: 24, Col: 80}))
	n, err := unix.IoctlGetUint32(fd, unix.TIOCGPTN)
	check(err)
	p.tty, err = os.OpenFile(fmt.Sprintf("/dev/pts/%d", n), os.O_RDWR|unix.O_NOCTTY, 0)
	check(err)
	check(p.master.SetReadDeadline(time.Now().Add(time.Minute)))
	return p
}

func (p *pty) await(text string) {
	p.t.Helper()
	for buffer := make([]byte, 4096); !strings.Contains(p.seen, text); {
		n, err := p.master.Read(buffer)
		if err != nil {
			p.t.Fatalf("%q never came in %q: %v", text, p.seen, err)
		}
		p.seen += string(buffer[:n])
	}
}

// screen replays the output, down to the cursor's line.
func (p *pty) screen() []string {
	lines, row, column := []string{""}, 0, 0
	for _, m := range regexp.MustCompile(`(?s)\x1b\[(\d*)([A-Z])|.`).FindAllStringSubmatch(p.seen, -1) {
		switch {
		case m[2] == "A":
			up, _ := strconv.Atoi(m[1])
			row = max(0, row-max(1, up))
		case m[2] == "J":
			lines = lines[:row+1]
			fallthrough
		case m[2] == "K":
			lines[row] = lines[row][:min(column, len(lines[row]))]
		case m[0] == "\r":
			column = 0
		case m[0] == "\n":
			if row++; row == len(lines) {
				lines = append(lines, "")
			}
		default:
			line := fmt.Sprintf("%-*s", column+1, lines[row])
			lines[row] = line[:column] + m[0] + line[column+1:]
			column++
		}
	}
	return lines
}

func TestATerminalShowsABarAndKeepsOnlyPermanentLines(t *testing.T) {
	p := openPTY(t, "xterm")
	d := New(p.tty)
	defer d.Close()
	d.Say("first")
	d.Busy("building nginx")
	p.await("building nginx")
	d.Begin(2, 20*time.Second)
	d.StartRun(1, "swap", 10*time.Second)
	d.Update(5*time.Second, 50, 0)
	p.await("] 50 requests, 0 errors, 15s left")
	d.EndRun(100, 0)
	d.StartRun(2, "control", 10*time.Second)
	d.Update(time.Second, 10, 3)
	p.await("10 requests, 3 errors")
	d.EndRun(100, 7)
	d.Say("just before Close")
	d.Close()
	d.Say("last")
	p.await("last\r\n")
	want := []string{"first", "run 2/2 control: 100 requests, 7 errors", "just before Close", "last", ""}
	if got := p.screen(); !slices.Equal(got, want) {
		t.Errorf("the screen shows %q, want %q; output: %q", got, want, p.seen)
	}
}

func TestAnErrorSaidJustBeforeCloseIsShown(t *testing.T) {
	for range 20 {
		p := openPTY(t, "xterm")
		d := New(p.tty)
		d.Say("the cause")
		d.Close()
		d.Say("last")
		p.await("last\r\n")
		if got := p.screen(); !slices.Equal(got, []string{"the cause", "last", ""}) {
			t.Fatalf("the screen shows %q; output: %q", got, p.seen)
		}
	}
}

func TestADumbTerminalOrOneWithNoColorIsALog(t *testing.T) {
	for name, value := range map[string]string{"TERM": "dumb", "NO_COLOR": "1"} {
		p := openPTY(t, "xterm")
		t.Setenv(name, value)
		d := New(p.tty)
		d.Busy("building")
		d.Close()
		d.Say("last")
		if p.await("last\r\n"); p.seen != "building\r\nlast\r\n" {
			t.Errorf("%s=%s: got %q", name, value, p.seen)
		}
	}
}
