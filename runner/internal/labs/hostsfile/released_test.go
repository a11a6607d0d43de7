package hostsfile

import (
	"fmt"
	"os"
	"testing"
)

func TestAHostsFileOfTheFirstReleaseStillLoads(t *testing.T) {
	l := newLaptop(t)
	l.write(".ssh/lab", "")
	l.write(".ssh/lab_hosts", "")
	text, err := os.ReadFile("testdata/da83d47.yaml")
	l.must(err)
	got, err := l.loadExactly(string(text))
	l.must(err)
	target, load := got.Target, got.Load
	const want = "ops web.test:2222 192.0.2.10 [0 1] false\n192.0.2.20:23 gate.test:22 work /var/cache/pqlab [2 3] 0.25\n"
	if have := fmt.Sprintln(target.SSH.User, target.SSH.Address, target.Address, target.CPUs, target.Sudo) +
		fmt.Sprintln(load.SSH.Address, load.SSH.Jump.Address, load.Dir, load.Cache, load.CPUs, got.HourlyUSD); have != want {
		t.Errorf("got\n%swant\n%s", have, want)
	}
}
