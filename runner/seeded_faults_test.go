package main

import (
	"cmp"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"text/tabwriter"
	"time"

	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
)

var (
	faultCount = flag.Int("faults", 16, "how many faults TestSeededFaults lands at least")
	faultSeed  = flag.Uint64("fault-seed", 1, "the seed of the first study in TestSeededFaults")
)

const (
	// faultLanes studies go on at once, since each mostly waits.
	faultLanes     = 2
	faultsPerStudy = 8
	// One seed in so many has a freeze that outlasts the keep-alives.
	longFreezeEvery = 5
	// One in so many has a suspension that outlasts them too, and the hosts' wait for a silent runner.
	longSuspendEvery = 10
	longSuspendTime  = 50 * time.Second
)

type faultKind int

const (
	kill faultKind = iota
	suspend
	longSuspend
	reset
	refuse
	freeze
	longFreeze
	faultKinds
)

func (k faultKind) String() string {
	return [...]string{"kill", "suspend", "long suspend", "reset", "refuse", "freeze", "long freeze"}[k]
}

// fault is aimed at a moment: delay after the study has come as far as aim.
type fault struct {
	kind          faultKind
	aim           position
	delay, length time.Duration
	// target and load say which links it is for.
	target, load bool
}

// planFaults draws a study's faults, in the order of their moments.
func planFaults(seed uint64, runs int) []fault {
	random := rand.New(rand.NewPCG(seed, 0))
	within := func(most time.Duration) time.Duration { return time.Duration(random.Int64N(int64(most))) }
	usualLength := [phases]time.Duration{
		setUp: 500 * time.Millisecond, building: 150 * time.Millisecond, measuring: time.Second,
		downloading: 250 * time.Millisecond, reporting: 60 * time.Millisecond,
	}
	var faults []fault
	for range faultsPerStudy {
		links := random.IntN(4)
		f := fault{
			kind:   []faultKind{kill, kill, kill, suspend, reset, reset, refuse, freeze, freeze}[random.IntN(9)],
			aim:    position{phase: phase(random.IntN(int(phases)))},
			length: 100*time.Millisecond + within(2*time.Second), target: links != 0, load: links != 1,
		}
		f.delay = within(usualLength[f.aim.phase])
		switch f.aim.phase {
		case measuring, downloading:
			f.aim.run = 1 + random.IntN(runs)
		case reporting:
			f.aim.run = runs + 1
		}
		faults = append(faults, f)
	}
	slices.SortStableFunc(faults, func(a, b fault) int { return a.aim.compare(b.aim) })
	for i := 1; i < len(faults); i++ {
		if faults[i-1].kind == kill && random.IntN(4) == 0 {
			// This one meets the next runner as it takes over.
			faults[i].aim, faults[i].delay = position{}, within(usualLength[setUp]+usualLength[building])
		}
	}
	// The last faults may come too late to hit.
	switch f := &faults[random.IntN(len(faults)-2)]; {
	case seed%longFreezeEvery == 1:
		f.kind, f.target, f.load = longFreeze, true, true
	case seed%longSuspendEvery == longSuspendEvery-1:
		f.kind, f.length = longSuspend, longSuspendTime
	}
	return faults
}

// tally counts the faults that hit.
type tally struct {
	mu      sync.Mutex
	hits    [faultKinds][phases]int
	total   int
	studies int
}

func (c *tally) add(kind faultKind, during phase) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hits[kind][during]++
	c.total++
}

// nextSeed reports false once enough faults have hit.
func (c *tally) nextSeed() (uint64, bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	// Studies that -run leaves out add no hits.
	if max(c.total, c.studies) >= *faultCount {
		return 0, false
	}
	c.studies++
	return *faultSeed + uint64(c.studies-1), true
}

func (c *tally) String() string {
	var text strings.Builder
	fmt.Fprintf(&text, "%d faults hit in %d studies\n", c.total, c.studies)
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', tabwriter.AlignRight)
	row := func(name any, counts [phases]int) {
		fmt.Fprintf(table, "%v\t", name)
		sum := 0
		for _, n := range counts {
			fmt.Fprintf(table, "%d\t", n)
			sum += n
		}
		fmt.Fprintf(table, "%d\t\n", sum)
	}
	for p := range phases {
		fmt.Fprintf(table, "\t%v", p)
	}
	fmt.Fprint(table, "\tall\t\n")
	var all [phases]int
	for kind := range faultKinds {
		row(kind, c.hits[kind])
		for p, n := range c.hits[kind] {
			all[p] += n
		}
	}
	row("all", all)
	_ = table.Flush()
	return text.String()
}

func TestSeededFaults(t *testing.T) {
	labtest.Need(t, "ssh")
	labtest.Need(t, "sshd")
	labtest.Builds(t)
	t.Parallel()
	labtest.SharedTurn(t)
	var count tally
	var lanes sync.WaitGroup
	lanes.Go(func() {
		// The seeded studies' runs are mostly over before the next runner is at work.
		t.Run("back during a measurement", func(t *testing.T) {
			cs := newChaosStudy(t, `  - {name: long, arms: B, rates: 40, client: {timeout: 30s}, steps: [wait: 8s]}`)
			cs.runWith([]fault{{kind: kill, aim: position{1, measuring}, delay: 2 * time.Second}}, new(tally))
		})
	})
	for range faultLanes {
		lanes.Go(func() {
			for !t.Failed() {
				seed, more := count.nextSeed()
				if !more {
					return
				}
				t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
					cs := newChaosStudy(t, chaosExperiments)
					cs.runWith(planFaults(seed, len(cs.plan.Runs)), &count)
				})
			}
		})
	}
	lanes.Wait()
	t.Log(&count)
}

// runWith carries one study to its end through the given faults.
func (cs *chaosStudy) runWith(faults []fault, count *tally) {
	cs.start()
	hits := 0
	for _, f := range faults {
		cs.await("the study has come to "+f.aim.phase.String(), func() bool { return !cs.keepGoing() || cs.position().compare(f.aim) >= 0 })
		time.Sleep(f.delay)
		if !cs.keepGoing() {
			break
		}
		cs.noteWholeRuns()
		at := cs.position()
		cs.note("%v during %v", f.kind, at)
		if cs.inject(f) {
			count.add(f.kind, at.phase)
			hits++
		}
	}
	cs.await("the study has ended", func() bool { return !cs.keepGoing() })
	if hits == 0 {
		cs.t.Error("no fault hit")
	}
	cs.checkResults()
	cs.checkQuiet()
	cs.checkHosts()
}

// inject reports whether the fault met a live runner and, for a fault of the
// link, a live connection.
func (cs *chaosStudy) inject(f fault) bool {
	switch f.kind {
	case kill:
		_ = cs.runner.Process.Kill()
		<-cs.exited
		if cs.runner.ProcessState.Exited() {
			return false
		}
		// Some come back while the hosts still measure, and some later.
		time.Sleep(max(0, f.length-time.Second))
		cs.killed = true
		cs.start()
		return true
	case suspend, longSuspend:
		_ = cs.runner.Process.Signal(syscall.SIGSTOP)
		time.Sleep(f.length)
		// A runner that was exiting has gone by now.
		return cs.runner.Process.Signal(syscall.SIGCONT) == nil
	}
	relays := cs.relays(f.target, f.load)
	if f.kind == longFreeze {
		// It is too rare to be wasted on a runner that has not dialled yet.
		cs.await("the runner has a link", func() bool {
			live, abandoned := countLinks(relays)
			return live > 0 && abandoned == 0 || !cs.keepGoing()
		})
	}
	if live, _ := countLinks(relays); live == 0 {
		return false
	}
	cs.cutEarly = cs.cutEarly || cs.position().phase == setUp
	for _, relay := range relays {
		defer relay.Mend()
		if f.kind == reset || f.kind == refuse {
			relay.Cut()
		} else {
			relay.Freeze()
		}
	}
	if f.kind == longFreeze {
		cs.await("the runner has given up a silent link", func() bool {
			_, abandoned := countLinks(relays)
			return abandoned > 0 || !cs.alive()
		})
	} else if f.kind != reset {
		time.Sleep(f.length)
	}
	return true
}

type phase int

const (
	setUp phase = iota
	building
	measuring
	downloading
	reporting
	phases
)

func (p phase) String() string {
	return [...]string{"set-up", "build", "run", "download", "report"}[p]
}

// position is how far a runner has come. Run counts from 1.
type position struct {
	run   int
	phase phase
}

func (p position) compare(q position) int {
	return cmp.Or(cmp.Compare(p.run, q.run), cmp.Compare(p.phase, q.phase))
}

func (p position) String() string {
	if p.phase == measuring || p.phase == downloading {
		return fmt.Sprint(p.phase, " ", p.run)
	}
	return p.phase.String()
}
