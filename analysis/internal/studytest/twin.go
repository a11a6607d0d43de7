package studytest

import (
	"bytes"
	"cmp"
	"maps"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

// The listeners, names and upstreams of the made-up twin.
const (
	TLS4, TLS6, Plain = "0.0.0.0:443", "[::]:443", "0.0.0.0:80"
	WWW, API          = "www.kiosk.test", "api.kiosk.test"
	App, Origin       = "backend", "origin.kiosk.test:9443"
)

const hybrid = "X25519MLKEM768"

// Twin holds the records of a rehearsal on a twin, for a test to edit.
type Twin struct {
	results.Twin
	Study  *results.Study
	Faults []results.Fault
	// Loads has each step's requests.
	Loads [][]results.Request
	// Texts has the script and the patch.
	Texts map[string]string
}

// SoundTwin is a rehearsal that deserves a go, unless the method is to replace a server that is no image.
func SoundTwin(t testing.TB, method results.TwinMethod, limits scenarios.Decision) *Twin {
	t.Helper()
	matrix, err := scenarios.NewTwinMatrix(scenarios.Twin{To: []scenarios.Input{{Name: "nginx", Kind: scenarios.InputBinary, SHA256: hash("b")}}}, limits)
	check(t, err)
	w := &Twin{Study: newStudy(t, matrix, scenarios.Options{}), Twin: kiosk(method), Texts: map[string]string{
		results.ScriptFile: "#!/bin/sh\n# Changes www.kiosk.test.\n",
		results.PatchFile:  "--- a/etc/nginx/kiosk.conf\n+++ b/etc/nginx/kiosk.conf\n@@ -4 +4 @@\n-  ssl_ecdh_curve X25519:prime256v1;\n+  ssl_ecdh_curve X25519MLKEM768:X25519:prime256v1;\n",
	}}
	for i, needed := range method.Steps() {
		w.play(time.Duration(i)*3*time.Second, needed)
	}
	w.Trial = &results.TwinStep{Action: results.ActionStart, Serving: []string{w.After.SHA256}, Masters: 1, Survey: kioskSurvey(true)}
	for round := range 12 {
		for i, micros := range []float64{700, 760, 690, 600} {
			client, after := []string{scenarios.ClientPQBrowser, scenarios.ClientClassical}[i/2], i%2 == 1
			group := "X25519"
			if after && client == scenarios.ClientPQBrowser {
				group = hybrid
			}
			each := math.Round(micros + 10*math.Sin(float64(7*round+3*i*round)))
			w.CPU = append(w.CPU, results.CPUBlock{
				Round: round, After: after, Client: client, Group: group, Handshakes: 50, Time: 50 * time.Duration(each) * time.Microsecond, Length: 100 * time.Millisecond,
			})
		}
	}
	return w
}

func hash(letter string) string { return strings.Repeat(letter, 64) }

func kiosk(method results.TwinMethod) results.Twin {
	twin := results.Twin{
		OS: "Test OS", Server: scenarios.Nginx, Binary: "/usr/sbin/nginx", Config: "/etc/nginx/nginx.conf", Unit: "nginx.service",
		Before: results.Program{Version: "1.22.1", LoadedTLS: "OpenSSL 3.0.20 7 Apr 2026", SHA256: hash("a")},
		After:  results.Program{Version: "1.22.1", LoadedTLS: "OpenSSL 3.5.7 9 Jun 2026", SHA256: hash("b")},
		Method: method, PatchProposed: true, ShutdownTimeout: 10 * time.Minute,
		Files:     []results.ChangedFile{{Path: "/usr/sbin/nginx", Before: hash("a"), After: hash("b")}, {Path: "/etc/nginx/kiosk.conf", Before: hash("c"), After: hash("d")}},
		StandIns:  []results.StandIn{{Path: "/etc/ssl/kiosk/server.key"}},
		Listeners: []results.TwinListener{{Address: TLS4, TLS: true, Names: 3}, {Address: TLS6, TLS: true, Names: 1}, {Address: Plain}},
		Upstreams: []results.TwinUpstream{{Address: App}, {Address: Origin, TLS: true}},
		Targets: []results.TwinTarget{
			{Listener: TLS4, Name: WWW, Path: "/"}, {Listener: TLS4, Name: API, Path: "/orders"}, {Listener: TLS6, Name: WWW, Path: "/staff"},
			{Listener: Plain, Name: WWW, Path: "/"}, {Listener: TLS4, Path: "/", Unanswered: results.ErrTLS},
		},
	}
	switch method {
	case results.MethodReplace:
		twin.Image, twin.Unit, twin.NotLive = true, "", "it runs in a container"
	case results.MethodReload:
		twin.Before, twin.Files = twin.After, twin.Files[1:]
	case results.MethodSwap:
	}
	return twin
}

func (w *Twin) play(at time.Duration, needed results.NeededStep) {
	action := needed.Action
	step := results.TwinStep{Action: action, Start: at + 200*time.Millisecond, End: at + 500*time.Millisecond, Serving: []string{w.Before.SHA256}, Masters: 1}
	if needed.Changed {
		step.Serving = []string{w.After.SHA256}
		for _, file := range w.Files {
			step.Changed = append(step.Changed, file.Path)
		}
	}
	if w.Unit != "" {
		step.MainPID = new(true)
	}
	is := func(actions ...results.TwinAction) bool { return slices.Contains(actions, action) }
	if w.Method == results.MethodSwap && is(results.ActionApply, results.ActionVerify, results.ActionCommit) {
		step.Masters = 2
	}
	if is(results.ActionApply, results.ActionFastRollback, results.ActionCommit) {
		step.Held = new(true)
	}
	if needed.Survey {
		step.Survey, step.Sweep = kioskSurvey(needed.Changed), &results.TwinSweep{Asked: 4}
	}
	if is(results.ActionStart, results.ActionVerify, results.ActionReplace) {
		hello := results.UpstreamHello{Upstream: Origin, Reached: true, Bytes: 293, Shares: []string{"X25519"}, Offers: []string{"TLS 1.2", "X25519", "P-256"}, ReadOnce: new(true)}
		if needed.Changed {
			hello.Bytes, hello.Shares, hello.ReadOnce = 1519, []string{hybrid, "X25519"}, new(false)
		}
		step.Upstreams = []results.UpstreamHello{{Upstream: App, Reached: true}, hello}
	}
	var requests []results.Request
	if needed.Load {
		const count, every = 160, 10 * time.Millisecond
		step.Load = &results.TwinLoad{Start: at, End: at + count*every, Requests: count}
		for n := range count {
			requests = append(requests, kioskRequest(n, at+time.Duration(n)*every, step, needed.Changed))
		}
	}
	w.Steps, w.Loads = append(w.Steps, step), append(w.Loads, requests)
}

func kioskRequest(n int, due time.Duration, step results.TwinStep, changed bool) results.Request {
	q := results.Request{Due: due, Segment: n % 4, Late: Late, Total: Latency, Reused: n/4%2 == 1}
	q.Status, q.Upstream = []int{200, 200, 403, 301}[q.Segment], []string{App, Origin, "", ""}[q.Segment]
	switch {
	case step.Action == results.ActionControl && due > step.Start:
		q.Status, q.Upstream, q.Error = 0, "", results.ErrRefused
	case q.Reused || q.Status == 301:
	case changed:
		q.Group = hybrid
	default:
		q.Group = "X25519"
	}
	return q
}

func kioskSurvey(changed bool) (answers []results.SurveyAnswer) {
	groups := map[string]string{
		scenarios.ClientPQBrowser: "X25519", scenarios.ClientSplitHello: "X25519", scenarios.ClientClassical: "X25519", scenarios.ClientNoShare: "X25519",
		scenarios.ClientTLS12: "X25519", scenarios.ClientRSAOnly: "X25519", scenarios.ClientNISTOnly: "P-256", "X25519": "X25519", "P-256": "P-256",
	}
	if changed {
		maps.Copy(groups, map[string]string{scenarios.ClientPQBrowser: hybrid, scenarios.ClientSplitHello: hybrid, hybrid: hybrid})
	}
	for _, site := range [][2]string{{TLS4, WWW}, {TLS4, API}, {TLS4, ""}, {TLS6, WWW}} {
		for _, client := range scenarios.TwinClients() {
			a := results.SurveyAnswer{Listener: site[0], Name: site[1], Client: client, Refused: site[1] == "" || groups[client] == ""}
			if _, isGroup := scenarios.GroupID(client); !a.Refused && !isGroup {
				a.Certificate = results.Certificate{Key: cmp.Or(map[string]string{scenarios.ClientRSAOnly: "RSA 2048"}[client], "ECDSA P-256"), Subject: site[1]}
				a.Chain = "chain of " + site[1] + a.Certificate.Key
			}
			if !a.Refused {
				a.Group = groups[client]
			}
			answers = append(answers, a)
		}
	}
	return answers
}

// EndAfter drops every step after step i, and the CPU blocks.
func (w *Twin) EndAfter(i int) { w.Steps, w.Loads, w.CPU = w.Steps[:i+1], w.Loads[:i+1], nil }

// KeepRequests thins the load of step i, and has its record say so.
func (w *Twin) KeepRequests(i int, keep func(results.Request) bool) {
	w.Loads[i] = slices.DeleteFunc(w.Loads[i], func(q results.Request) bool { return !keep(q) })
	w.Steps[i].Load.Requests = len(w.Loads[i])
}

// Write puts the study in a new folder and returns it.
func (w *Twin) Write(t testing.TB) string {
	t.Helper()
	dir := t.TempDir()
	check(t, results.WriteStudy(dir, w.Study))
	record := results.Run{ID: w.Study.Plan.Runs[0].ID, Start: w.Study.Started, TargetStart: w.Study.Started, Faults: w.Faults}
	runDir := results.RunDir(dir, record.ID)
	var requests bytes.Buffer
	writer := results.NewRequestWriter(&requests)
	for _, q := range slices.Concat(w.Loads...) {
		check(t, writer.Write(&q))
	}
	check(t, writer.Close())
	check(t, results.WriteFile(filepath.Join(runDir, results.RequestsFile), requests.Bytes()))
	check(t, results.WriteTwin(runDir, &w.Twin))
	for name, text := range w.Texts {
		check(t, results.WriteFile(filepath.Join(runDir, name), []byte(text)))
	}
	for _, name := range append(slices.Sorted(maps.Keys(w.Texts)), results.TwinFile, results.RequestsFile) {
		file, err := results.HashFile(filepath.Join(runDir, name))
		check(t, err)
		record.Files = append(record.Files, file)
	}
	check(t, results.WriteRun(dir, &record))
	return dir
}
