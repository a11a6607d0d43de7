package render

import (
	"bufio"
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"
)

// browser is one tab of headless Chromium, driven over its DevTools pipe.
type browser struct {
	t       *testing.T
	in      *os.File
	out     *bufio.Reader
	id      int
	session string
	// requests has every address that the tab asked for, and complaints all that
	// reached its console.
	requests, complaints []string
	loaded               bool
}

type message struct {
	ID      int             `json:"id,omitempty"`
	Session string          `json:"sessionId,omitempty"`
	Method  string          `json:"method,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Result  json.RawMessage `json:"result,omitempty"`
	Error   json.RawMessage `json:"error,omitempty"`
}

func startBrowser(t *testing.T) *browser {
	t.Helper()
	path, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("CI") == "" {
		t.Skip("chromium is not on PATH")
	}
	must(t, err)
	args := []string{
		"--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--host-resolver-rules=MAP * ~NOTFOUND",
		"--remote-debugging-pipe", "--user-data-dir=" + t.TempDir(),
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // Chromium does not start as root otherwise.
	}
	commands, in, err := os.Pipe()
	must(t, err)
	out, replies, err := os.Pipe()
	must(t, err)
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute)
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.ExtraFiles, cmd.SysProcAttr = []*os.File{commands, replies}, &syscall.SysProcAttr{Setpgid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	t.Cleanup(func() {
		cancel()
		_ = cmd.Wait() // It was killed.
		in.Close()
		out.Close()
	})
	must(t, cmd.Start())
	commands.Close()
	replies.Close()

	b := &browser{t: t, in: in, out: bufio.NewReader(out)}
	var tab struct{ TargetID, SessionID string }
	b.call("Target.createTarget", `{"url":"about:blank"}`, &tab)
	b.call("Target.attachToTarget", `{"flatten":true,"targetId":`+quoted(tab.TargetID)+`}`, &tab)
	b.session = tab.SessionID
	for _, domain := range []string{"Page", "Network", "Log", "Runtime"} {
		b.call(domain+".enable", `{}`, nil)
	}
	return b
}

func quoted(text string) string {
	data, _ := json.Marshal(text) // A string always encodes.
	return string(data)
}

func (b *browser) call(method, params string, result any) {
	b.t.Helper()
	b.id++
	data, err := json.Marshal(message{ID: b.id, Session: b.session, Method: method, Params: json.RawMessage(params)})
	must(b.t, err)
	_, err = b.in.Write(append(data, 0))
	must(b.t, err)
	m := b.next()
	for m.ID != b.id {
		m = b.next()
	}
	if m.Error != nil {
		b.t.Fatalf("%s: %s", method, m.Error)
	}
	if result != nil {
		must(b.t, json.Unmarshal(m.Result, result))
	}
}

func (b *browser) next() (m message) {
	b.t.Helper()
	data, err := b.out.ReadBytes(0)
	must(b.t, err)
	must(b.t, json.Unmarshal(data[:len(data)-1], &m))
	switch m.Method {
	case "Page.loadEventFired":
		b.loaded = true
	case "Network.requestWillBeSent":
		var event struct{ Request struct{ URL string } }
		must(b.t, json.Unmarshal(m.Params, &event))
		b.requests = append(b.requests, event.Request.URL)
	case "Log.entryAdded", "Runtime.consoleAPICalled", "Runtime.exceptionThrown":
		b.complaints = append(b.complaints, string(m.Params))
	}
	return m
}

func (b *browser) open(url string) {
	b.t.Helper()
	b.eval(`""`) // Drains the events of the page before.
	b.loaded, b.requests, b.complaints = false, nil, nil
	b.call("Page.navigate", `{"url":`+quoted(url)+`}`, nil)
	for !b.loaded {
		b.next()
	}
}

// eval gives the value of a script as text.
func (b *browser) eval(script string) string {
	b.t.Helper()
	var reply struct {
		Result           struct{ Value string }
		ExceptionDetails json.RawMessage
	}
	b.call("Runtime.evaluate", `{"expression":`+quoted("String("+script+")")+`}`, &reply)
	if reply.ExceptionDetails != nil {
		b.t.Fatalf("%s: %s", script, reply.ExceptionDetails)
	}
	return reply.Result.Value
}
