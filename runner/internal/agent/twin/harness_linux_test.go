package twin_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/rpc"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/runner/internal/agent/twin"
)

// TestMain lets this executable be a twin's resident, and its owner.
func TestMain(m *testing.M) {
	var err error
	switch {
	case len(os.Args) == 2 && os.Args[1] == "resident":
		err = reside()
	case len(os.Args) == 3 && os.Args[1] == "owner":
		err = own(os.Args[2])
	default:
		os.Exit(m.Run())
	}
	if err != nil {
		fmt.Println(err)
		os.Exit(1)
	}
}

type Resident struct{}

// Order is a script, and the units to boot with first.
type Order struct {
	Units  []string
	Script string
}

func (Resident) Do(order Order, output *string) error {
	if order.Units != nil {
		if err := twin.Boot(context.Background(), order.Units...); err != nil {
			return err
		}
	}
	command := exec.Command("sh", "-ec", order.Script)
	// A daemon may keep the output open.
	command.WaitDelay = time.Second
	text, err := command.CombinedOutput()
	if err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		return fmt.Errorf("%s: %w\n%s\n%s", order.Script, err, text, twin.Journal())
	}
	*output = strings.TrimSpace(string(text))
	return nil
}

func reside() error {
	pipe, err := twin.Pipe()
	if err := errors.Join(err, rpc.Register(Resident{})); err != nil {
		return err
	}
	rpc.ServeConn(pipe)
	return nil
}

// errand is the work of an owner, which prints its answer and keeps the twin until its input closes.
type errand struct {
	Spec twin.Spec
	Order
}

type answer struct {
	Info   twin.Info
	Output string
}

func own(text string) error {
	var e errand
	if err := json.Unmarshal([]byte(text), &e); err != nil {
		return err
	}
	e.Spec.Args, e.Spec.Log = []string{"resident"}, os.Stderr
	tw, err := twin.Start(context.Background(), e.Spec)
	if err != nil {
		return err
	}
	defer tw.Close()
	a := answer{Info: tw.Info}
	if err := rpc.NewClient(tw).Call("Resident.Do", e.Order, &a.Output); err != nil {
		return err
	}
	err = json.NewEncoder(os.Stdout).Encode(a)
	_, _ = io.Copy(io.Discard, os.Stdin)
	return err
}

func asJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	must(t, err)
	return string(text)
}

// visit is a twin that a test drives from outside.
type visit struct {
	*twin.Twin
	t      *testing.T
	client *rpc.Client
}

func start(t *testing.T, spec twin.Spec) visit {
	t.Helper()
	spec.Args, spec.Log = []string{"resident"}, t.Output()
	tw, err := twin.Start(t.Context(), spec)
	must(t, err)
	t.Cleanup(func() { must(t, tw.Close()) })
	return visit{tw, t, rpc.NewClient(tw)}
}

func (v visit) do(order Order) (output string) {
	v.t.Helper()
	must(v.t, v.client.Call("Resident.Do", order, &output))
	return output
}

func (v visit) prints(script, want string) {
	v.t.Helper()
	if got := v.do(Order{Script: script}); got != want {
		v.t.Errorf("in the twin, %s prints %q, want %q", script, got, want)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// shell runs a script, which must succeed, and returns its output.
func shell(t *testing.T, script string) string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "sh", "-ec", script).CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s\n%s", script, err, output, twin.Journal())
	}
	return strings.TrimSpace(string(output))
}

func prints(t *testing.T, script, want string) {
	t.Helper()
	if got := shell(t, script); got != want {
		t.Errorf("%s prints %q, want %q", script, got, want)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s\n%s", what, twin.Journal())
		}
	}
}
