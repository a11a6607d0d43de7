package main

import (
	"errors"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"
)

// The test binary stands on PATH as pqlab, so tests run the real program.
func TestMain(m *testing.M) {
	// Where there is no Go to build an agent, a copy of it acts as one.
	if len(os.Args) > 1 && os.Args[1] == agentCommand {
		main()
	}
	// A twin names any executable pqlab, also one that is there to run a test.
	if len(os.Args) > 1 && strings.HasPrefix(os.Args[1], "-test.run=") {
		os.Args[0] = "runner.test"
	}
	testscript.Main(m, map[string]func(){"pqlab": main})
}

func exitStatus(err error) int {
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return exit.ExitCode()
	} else if err != nil {
		return -1
	}
	return 0
}

func TestCommandLine(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir: "testdata/script",
		Setup: func(env *testscript.Env) error {
			env.Setenv("PQLAB_SOURCES", "apt")
			env.Setenv("PQLAB_CACHE", env.WorkDir+"/cache")
			// Without the Pulumi CLI, --lab auto means the local lab.
			path, err := exec.LookPath("pqlab")
			env.Setenv("PATH", path[:len(path)-len("/pqlab")])
			return err
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			// exits STATUS PROGRAM ARG...
			"exits": func(ts *testscript.TestScript, _ bool, args []string) {
				if got := strconv.Itoa(exitStatus(ts.Exec(args[1], args[2:]...))); got != args[0] {
					ts.Fatalf("exit status %s, want %s", got, args[0])
				}
			},
		},
	})
}
