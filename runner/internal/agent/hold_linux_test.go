package agent

import (
	"bytes"
	"encoding/json"
	"io"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/runner/internal/job"
	"github.com/pqlab/pqlab/runner/internal/job/owner"
)

func TestAHoldEndsInSilenceThoughItsLinkStaysOpen(t *testing.T) {
	claim, _ := json.Marshal(job.Claim{Token: "first", Patience: 10 * time.Millisecond})
	silent, open := io.Pipe()
	defer open.Close()
	var out bytes.Buffer
	if err := hold(t.TempDir(), io.MultiReader(bytes.NewReader(claim), silent), &out); err != nil || !strings.Contains(out.String(), `"first"`) {
		t.Errorf("got %q, %v; want a grant", &out, err)
	}
}

func TestWhoGetsAHost(t *testing.T) {
	for _, c := range []struct {
		name    string
		alive   bool
		claim   job.Claim
		granted bool
	}{
		{"a rival", true, job.Claim{Token: "second"}, false},
		{"a rival, once the holder is gone", false, job.Claim{Token: "second"}, true},
		{"a rival that knows the holder dead", true, job.Claim{Token: "second", Dead: "first"}, true},
		{"a rival that knows another dead", true, job.Claim{Token: "second", Dead: "third"}, false},
		{"the holder on a new link", true, job.Claim{Token: "first", Again: true}, true},
		{"an earlier holder, though its successor is gone", false, job.Claim{Token: "earlier", Again: true}, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			dir, listener := t.TempDir(), exec.Command("sleep", "600")
			if err := listener.Start(); err != nil {
				t.Fatal(err)
			}
			end := func() { _, _ = listener.Process.Kill(), listener.Wait() }
			defer end()
			p, err := sample.Find(listener.Process.Pid)
			if err != nil {
				t.Fatal(err)
			}
			first := lease{job.Claim{Token: "first", Holder: owner.Holder{User: "ada"}}, process{p.PID, p.Start, sample.BootID()}}
			if err := writeJSON(filepath.Join(dir, leaseFile), first); err != nil {
				t.Fatal(err)
			}
			if !c.alive {
				end()
			}
			grant, err := decide(dir, c.claim)
			if err != nil || (grant.Token == c.claim.Token) != c.granted || !c.granted && grant.Holder.User != "ada" {
				t.Errorf("got %+v, %v; want granted: %v", grant, err, c.granted)
			}
			if first.Listener.running() != (c.alive && !c.granted) {
				t.Error("the earlier listener must end exactly when it is replaced")
			}
			want := job.StatusReplaced
			if c.granted {
				want = 0
			}
			if got := Main(nil, []string{job.TokenFlag + c.claim.Token, job.CommandRemove, dir, "job"}, nil, io.Discard, io.Discard); got != want {
				t.Errorf("its command exits with %d, want %d", got, want)
			}
		})
	}
}
