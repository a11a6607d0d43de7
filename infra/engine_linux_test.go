package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/infra/internal/fakeaws"
	"github.com/pqlab/pqlab/infra/lab"
)

// TestUnderPulumi has the real CLI and engine run the real program.
func TestUnderPulumi(t *testing.T) {
	if testing.Short() {
		t.Skip("runs the Pulumi engine")
	}
	need(t, "pulumi")
	_, main := readProject(t)
	program, runner := build(t, main), build(t, "runner")

	t.Run("OnlyAChoiceReplacesTheHosts", func(t *testing.T) { onlyAChoiceReplacesTheHosts(newDesk(t, program)) })
	t.Run("ExpiredHostsAreRenewedOrRemoved", func(t *testing.T) { expiredHostsAreRenewedOrRemoved(newDesk(t, program)) })
	t.Run("AFailedCreateShowsItsCureAndLeavesNothing", func(t *testing.T) { aFailedCreateLeavesNothing(newDesk(t, program), runner) })
	t.Run("TheFullMatrixIsAffordable", func(t *testing.T) { theFullMatrixIsAffordable(newDesk(t, program), runner) })
	t.Run("RealToolsAcceptWhatItDeclares", func(t *testing.T) { realToolsAccept(newDesk(t, program)) })
	t.Run("TheWholeJourney", func(t *testing.T) { theWholeJourney(newDesk(t, program), runner) })
}

func onlyAChoiceReplacesTheHosts(d *desk) {
	d.up()
	first := d.wantHosts("c7g", fakeaws.Image("arm64", 1))
	d.wantNoPlainKeys()

	d.aws.Alter(func(w *fakeaws.World) { w.Release, w.PriceFactor = 2, 1.1 })
	if changes := d.up("--refresh", "--expect-no-changes"); len(changes) > 0 || !reflect.DeepEqual(d.lab(), first) {
		d.Errorf("a new image and a new price changed the lab: %v", changes)
	}

	d.caller.Store("198.18.0.2")
	if changes := d.up(); !slices.Equal(changes, []string{"update firewall"}) {
		d.Errorf("a new address of the caller's led to %v", changes)
	}
	moved := first
	moved.SSHFrom = "198.18.0.2/32"
	var admitted []any
	for _, rule := range d.resource("firewall").Inputs["ingress"].([]any) {
		blocks, _ := rule.(map[string]any)["cidrBlocks"].([]any)
		admitted = append(admitted, blocks...)
	}
	if !slices.Equal(admitted, []any{moved.SSHFrom}) || !reflect.DeepEqual(d.lab(), moved) {
		d.Errorf("the firewall admits %v; want %s, and the same lab otherwise", admitted, moved.SSHFrom)
	}

	d.pulumi("config", "set", "instanceType", "c7i.large")
	d.wantReplaced(d.up())
	x86 := d.wantHosts("c7i", fakeaws.Image("x86_64", 2))
	if x86.HourlyUSD < 1.1*(0.08925+0.1785) || x86.Target.SSH.PrivateKey != first.Target.SSH.PrivateKey {
		d.Errorf("new hosts, at $%v an hour, must have today's price and the old keys", x86.HourlyUSD)
	}

	d.pulumi("config", "set", "zone", fakeaws.Region+"c")
	d.wantReplaced(d.up())
	if zone := d.wantHosts("c7i", fakeaws.Image("x86_64", 2)).Target.Zone; zone != fakeaws.Region+"c" {
		d.Errorf("the lab is in %s", zone)
	}

	d.pulumi("config", "set", "image", fakeaws.Image("x86_64", 1))
	d.wantReplaced(d.up())
	d.wantHosts("c7i", fakeaws.Image("x86_64", 1))

	d.pulumi("destroy", "--yes")
	d.wantNothingLeft()
}

func expiredHostsAreRenewedOrRemoved(d *desk) {
	d.up()
	first := d.lab()
	d.aws.EndInstances()
	// The lower price tells a new lease from the old one, however little time has passed.
	d.aws.Alter(func(w *fakeaws.World) { w.Release, w.PriceFactor = 2, 0.9 })
	changes := d.up("--refresh")
	if slices.Sort(changes); !slices.Equal(changes, []string{"create load", "create target"}) {
		d.Errorf("renewing led to %v", changes)
	}
	if renewed := d.wantHosts("c7g", fakeaws.Image("arm64", 2)); !renewed.Expires.After(first.Expires) {
		d.Errorf("the renewed lab ends at %v, and the first ended at %v", renewed.Expires, first.Expires)
	}

	d.aws.EndInstances()
	d.pulumi("destroy", "--yes")
	d.wantNothingLeft()
}

func aFailedCreateLeavesNothing(d *desk, runner string) {
	const refusal = "InsufficientInstanceCapacity: We currently do not have sufficient c7g.xlarge capacity"
	fail := func() {
		d.Helper()
		d.aws.Alter(func(w *fakeaws.World) { w.Refuse = map[string]string{"c7g.xlarge": refusal} })
		got := d.try(filepath.Join(d.bin, "pulumi"), "up", "--yes")
		if got.status == 0 {
			d.Fatalf("`pulumi up` succeeded:\n%s", got.text)
		}
		wantText(d.T, got.text, refusal, "pulumi config set zone", fakeaws.Region+"c", "Free-plan", "pulumi destroy")
		d.resource("vpc")
	}
	fail()
	// Half a lab may cost money, so the runner must not pass on to the local one.
	if got := d.try(runner, "--dry-run"); got.status == 0 || !strings.Contains(got.text, "pulumi destroy") {
		d.Errorf("on half a lab the runner exits with %d:\n%s", got.status, got.text)
	}
	d.pulumi("destroy", "--yes")
	d.wantNothingLeft()

	// The cure works on what a failure leaves.
	fail()
	d.aws.Alter(func(w *fakeaws.World) { w.Refuse = nil })
	d.pulumi("config", "set", "zone", fakeaws.Region+"c")
	d.up()
	d.wantHosts("c7g", fakeaws.Image("arm64", 1))

	// A failed replacement leaves the outputs of hosts that are gone.
	d.pulumi("config", "set", "budget", "2")
	fail()
	if got := d.try(runner, "--dry-run"); got.status != 3 || !strings.Contains(got.text, "did not finish") {
		d.Errorf("after a failed replacement the runner exits with %d:\n%s", got.status, got.text)
	}
}

func theFullMatrixIsAffordable(d *desk, runner string) {
	estimate := func(target string, limit float64) {
		d.Helper()
		d.up()
		got := d.run(runner, "--matrix", "full", "--dry-run")
		wantText(d.T, got.stderr, "lab: stack dev", target)
		match := regexp.MustCompile(`estimated cost \$([0-9.]+)`).FindStringSubmatch(got.stdout)
		if match == nil {
			d.Fatalf("no estimate in:\n%s", got.text)
		}
		// The full matrix takes over an hour, so the estimate has a floor too.
		if usd, err := strconv.ParseFloat(match[1], 64); err != nil || usd >= limit || usd < d.lab().HourlyUSD {
			d.Errorf("on %s the estimate is $%s; want under $%.2f, and above an hour's price", target, match[1], limit)
		}
		d.Logf("%s: %s", target, match[0])
	}
	estimate("c7g.large", 0.60)
	d.pulumi("config", "set", "instanceType", "c7i.large")
	estimate("c7i.large", 0.70)

	d.pulumi("config", "set", "budget", "0.25")
	d.up()
	if got := d.try(runner, "--matrix", "full", "--dry-run"); got.status != 2 || !strings.Contains(got.text, "config set budget 0.70") {
		d.Errorf("a plan that outlasts the lab exits with %d:\n%s", got.status, got.text)
	}
}

// wantHosts checks that the stack's output is true of the instances in the
// account, and returns it.
func (d *desk) wantHosts(family, image string) lab.Stack {
	d.Helper()
	s := d.lab()
	for name, host := range map[string]lab.Host{"target": s.Target, "load": s.Load} {
		instance, size := d.resource(name), map[string]string{"target": ".large", "load": ".xlarge"}[name]
		want := []string{family + size, image, d.resource("subnet").Text("availabilityZone"), instance.Text("publicIp") + ":22", instance.Text("privateIp")}
		if got := []string{host.InstanceType, host.Image, host.Zone, host.SSH.Address, host.Address}; !slices.Equal(got, want) {
			d.Errorf("the output's %s is %v, want %v", name, got, want)
		}
		if got := []string{instance.Text("instanceType"), instance.Text("ami")}; !slices.Equal(got, want[:2]) {
			d.Errorf("the account's %s is %v, want %v", name, got, want[:2])
		}
		data, err := readUserData(instance)
		check(d.T, err)
		wantText(d.T, string(data.text), host.SSH.HostKeys[0], "OnCalendar="+s.Expires.UTC().Format(time.DateTime))
	}
	if cost := time.Until(s.Expires).Hours() * s.HourlyUSD; cost > s.BudgetUSD || cost < 0.9*s.BudgetUSD {
		d.Errorf("the lab would cost $%.3f until it ends, with a budget of $%v", cost, s.BudgetUSD)
	}
	return s
}

// wantReplaced checks that both hosts were deleted before either was made again.
func (d *desk) wantReplaced(changes []string) {
	d.Helper()
	var verbs []string
	for _, change := range changes {
		if verb, name, _ := strings.Cut(change, " "); name == "target" || name == "load" {
			verbs = append(verbs, verb)
		}
	}
	if !slices.Equal(verbs, []string{"delete", "delete", "create", "create"}) {
		d.Errorf("the changes were %v; want both hosts deleted, then both created", changes)
	}
}

// wantNoPlainKeys searches the backend's files, history included.
func (d *desk) wantNoPlainKeys() {
	d.Helper()
	secrets := []string{"PRIVATE KEY", d.resource("target").Text("userDataBase64"), d.resource("load").Text("userDataBase64")}
	sawState := false
	check(d.T, filepath.WalkDir(d.state, func(path string, _ fs.DirEntry, err error) error {
		data, _ := os.ReadFile(path)
		sawState = sawState || strings.Contains(string(data), d.resource("target").ID)
		if slices.ContainsFunc(secrets, func(secret string) bool { return strings.Contains(string(data), secret) }) {
			d.Errorf("%s holds a key that is not encrypted", path)
		}
		return err
	}))
	if !sawState {
		d.Errorf("the stack's state is not in %s", d.state)
	}
}
