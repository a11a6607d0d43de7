package change_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// With this variable set, the script is killed after every command that changes anything,
// and not only after each rename and signal. That takes some minutes.
const everywhere = "PQLAB_TEST_KILL_EVERYWHERE"

// killedAt runs the script and kills it after its nth step. It is false if there are fewer.
func (b *box) killedAt(line string, n int) bool {
	b.t.Helper()
	steps := "mv kill"
	if os.Getenv(everywhere) != "" {
		steps += " cp rm rmdir mkdir chmod sync"
	}
	b.prelude = fmt.Sprintf("step() { [ $((steps += 1)) != %d ] || command kill -9 $$; }; steps=0\n", n)
	for step := range strings.FieldsSeq(steps) {
		b.prelude += fmt.Sprintf("%s() { command %[1]s \"$@\" && step; }\n", step)
	}
	status, said := b.try(line)
	b.prelude = ""
	if status > 0 {
		b.t.Fatalf("%s, to be killed at step %d, exited %d:\n%s", line, n, status, said)
	}
	b.t.Logf("%s: step %d", line, n)
	return status != 0
}

// killAtEachStep runs the commands of before, kills one at each of its steps in turn, and calls after.
func (b *box) killAtEachStep(before, line string, least int, after func()) {
	b.t.Helper()
	for n := 1; ; n++ {
		for earlier := range strings.FieldsSeq(before) {
			b.do(earlier, 0)
		}
		killed := b.killedAt(line, n)
		if !killed && n <= least {
			b.t.Fatalf("%s has only %d steps", line, n-1)
		}
		after()
		if !killed {
			return
		}
	}
}

func (b *box) rollBack() {
	b.t.Helper()
	b.do("rollback", 0)
	b.expectAndRestart(old)
}

func (b *box) applyAgain() {
	b.t.Helper()
	b.do("apply", 0)
	b.expectGroup(changed)
	b.do("rollback", 0)
	b.expect(old)
}

func TestNginxIsRolledBackWhereverTheScriptWasKilled(t *testing.T) {
	withNewNginx(t, func() {
		b := swappedNginx(t, true)
		b.killAtEachStep("", "apply", 7, b.rollBack)
		b.killAtEachStep("apply", "commit", 1, b.rollBack)
		b.killAtEachStep("apply", "rollback", 6, b.rollBack)
		b.killAtEachStep("apply commit", "rollback", 7, b.rollBack)
	})
}

func TestAKilledApplyCanBeRunAgain(t *testing.T) {
	withNewNginx(t, func() {
		b := swappedNginx(t, false)
		b.killAtEachStep("", "apply", 7, b.applyAgain)
	})
}

func TestHAProxyIsRolledBackWhereverTheScriptWasKilled(t *testing.T) {
	inTwin(t, nil, func() {
		b := swappedHAProxy(t, false)
		// With a file to add, the script stages and restores in the way that it has for any change.
		b.supply("/opt/new/file", "text")
		b.render()
		b.killAtEachStep("", "apply", 7, b.rollBack)
		b.killAtEachStep("apply", "rollback", 4, b.rollBack)
	})
}
