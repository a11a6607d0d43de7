package scenarios

import (
	"fmt"
	"strings"
	"testing"
)

func TestAPlanSaysWhatKeepsItFromAGo(t *testing.T) {
	const steps = "{swap: B}, {wait: 1s}, {swap: A}"
	for _, c := range []struct {
		old, new string
		options  Options
		want     string
	}{
		{want: "[]"},
		{options: Options{TimeScale: 2}, want: "[{study scaled (time ×2, rate ×1)"},
		{options: Options{Only: []string{"cpu"}}, want: "[{study only cpu, headroom run it without --only}]"},
		{old: ", own_certificate: true", want: "[{headroom peak_rate is set"},
		{old: steps, new: "{swap: {to: B, keep_old: true}}, {wait: 1s}, rollback", want: "[{evidence no swap to B runs to its end"},
		{old: steps, new: "{swap: {binary: B, keep_old: true}}, {reload: B}, {wait: 1s}, rollback", want: "[{evidence no swap to B runs to its end"},
		{old: steps, new: steps + ", {wait: 500ms}", want: "only 25 requests, and a go needs 50 raise its rates to 120, or make its window and its last wait at least 1.2s}]"},
		{old: "rates: 50", new: "rates: [2, 3], window: 100ms", want: "only 1 request, and a go needs 50 raise its rates to 600"},
		{old: "from: A,", new: "from: A, warnings: [{kind: advice, text: a}, {kind: no_live_swap, text: b}],", want: "[{warnings it has the warning no_live_swap"},
		{old: steps, new: "{swap: B}, {wait: 500ms}, {swap: A}", want: "[{evidence the change is followed by only 25 new connections"},
		{old: "A: {build: old}", new: "A: {build: old, workers: 3}", want: "[{evidence the swap from A to B may leave fewer listening sockets"},
		{old: "A: {build: old}", new: "A: {build: old, reuseport: false}", want: "[{evidence the swap from B to A may leave fewer listening sockets"},
		{old: "A: {build: old}", new: "A: {build: old, workers: 2}", want: "[]"},
		// Each cure works.
		{old: "rates: 50,", new: "rates: 100, client: {keepalive: 2},", want: "[]"},
		{old: "rates: 50, steps: [" + steps, new: "rates: 120, steps: [" + steps + ", {wait: 500ms}", want: "[]"},
		{old: steps, new: steps + ", {wait: 1.2s}", want: "[]"},
	} {
		m := mustParse(t, strings.Replace(rehearsal, c.old, c.new, 1))
		plan, err := NewPlan(m, c.options)
		if err != nil {
			t.Fatal(err)
		}
		if got := m.Obstacles(plan); len(got) > 1 || !strings.Contains(fmt.Sprint(got), c.want) {
			t.Errorf("with %q for %q: got %v, want %q", c.new, c.old, got, c.want)
		}
	}
}

func TestAnExpectationThatNoRunCouldMeetIsRefused(t *testing.T) {
	const (
		head   = "builds: {b: {nginx: 1.26.3, openssl: 3.5.7}}\narms: {A: {build: b}, B: {build: b}}\n"
		idle   = "{name: idle, arms: A, rates: 0, steps: [reload]"
		loaded = "{name: load, arms: A, rates: [0, 10], duration: 1s"
	)
	for text, want := range map[string]string{
		"experiments: [" + idle + ", expect: {group: X25519}}]":                                 "expect.group is about requests, and this experiment is idle",
		"experiments: [" + idle + ", expect: {p99: 1ms}}]":                                      "expect.p99 is about requests",
		"experiments: [" + idle + ", expect: {stall: 1ms}}]":                                    "expect.stall is about requests",
		"experiments: [" + idle + ", expect: {group: any, stall: any}}]":                        "",
		"experiments: [" + loaded + ", expect: {p99: 1s, group: {A: X25519}}}]":                 "",
		"experiments: [" + loaded + ", expect: {group: {A: X25519, B: X25519}}}]":               "arm B, whose config never serves",
		"experiments: [" + loaded + ", steps: [{reload: B}], expect: {group: {B: X25519}}}]":    "",
		"experiments: [" + loaded + ", vary: {workers: [1, 2]}, expect: {group: {A: X25519}}}]": "",
		"defaults: {expect: {p99: 1s}}\nexperiments: [" + idle + "}]":                           "every experiment is idle",
		"defaults: {expect: {p99: 1s}}\nexperiments: [" + idle + "}, " + loaded + "}]":          "",
		"defaults: {expect: {group: {B: X25519}}}\nexperiments: [" + loaded + "}]":              "only of arms that answer no request",
		"defaults: {expect: {group: {A: X25519, B: X25519}}}\nexperiments: [" + loaded + "}]":   "",
	} {
		_, err := Parse("m.yaml", []byte(head+text))
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngot %v, want %q", text, err, want)
		}
	}
}

func TestTheChangeFromTodayMeetsTheSameObstacles(t *testing.T) {
	for steps, want := range map[string]string{
		"{reload: T2}, {wait: 1s}":                 "[]",
		"{swap: T2}, {wait: 1s}":                   "[{warnings it has the warning no_live_swap",
		"{reload: T2}, {wait: 100ms}, {reload: T}": "[{evidence the change to T2 is followed by only 5 new connections",
	} {
		m := mustParse(t, `builds: {b: {nginx: 1.26.3, openssl: 3.5.7}}
arms: {T: {build: b, groups: [P-256]}, T2: {build: b, groups: [P-256, X25519]}, PQ: {build: b}}
experiments:
  - {name: first, arms: T, rates: 50, steps: [`+steps+`]}
  - {name: change, arms: T2, rates: 50, steps: [{reload: PQ}, {wait: 1s}, {reload: T2}]}
  - {name: control, arms: PQ, rates: 20, steps: restart, expect: {errors: some}}
decision: {today: T, from: T2, to: PQ, warnings: [{kind: no_live_swap, text: It runs in the foreground}]}
`)
		plan, err := NewPlan(m, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := fmt.Sprint(m.Obstacles(plan)); !strings.HasPrefix(got, want) {
			t.Errorf("%s: got %s, want %s", steps, got, want)
		}
	}
}
