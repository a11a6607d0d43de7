package main

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/pqlab/pqlab/runner/internal/testkit/labtest"
)

func TestTabCompletesInRealShells(t *testing.T) {
	const bashCompletion = "/usr/share/bash-completion/bash_completion"
	dir := t.TempDir()
	must(t, os.Mkdir(filepath.Join(dir, "folder"), 0o755))
	must(t, os.WriteFile(filepath.Join(dir, "folder.txt"), nil, 0o644))
	must(t, os.WriteFile(filepath.Join(dir, "mine.yaml"), []byte(matrixHead+"  - {name: own, arms: A, rates: 1, duration: 1s}\n"), 0o644))
	for _, shell := range []struct {
		name, flag string
		setUp      []string
	}{
		{"bash", "--norc", []string{"source " + bashCompletion, "source <(pqlab completion bash)"}},
		{"zsh", "--no-rcs", []string{"bindkey -e", "autoload -U compinit", "compinit -u -D", "source <(pqlab completion zsh)"}},
		{"fish", "--private", []string{"pqlab completion fish | source"}},
	} {
		t.Run(shell.name, func(t *testing.T) {
			if testing.Short() {
				t.Skip("starts a shell")
			}
			if _, err := os.Stat(bashCompletion); err != nil && shell.name == "bash" {
				labtest.Skip(t, "bash-completion is not installed; `make test` installs it")
			}
			// fish would otherwise leave a process behind that reads every manual page.
			home := t.TempDir()
			must(t, os.MkdirAll(filepath.Join(home, "fish", "generated_completions"), 0o755))
			cmd := exec.Command(labtest.Need(t, shell.name), shell.flag, "-i")
			cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "TERM=vt100", "HOME=" + home, "XDG_DATA_HOME=" + home, "XDG_CACHE_HOME=" + home}
			enter := atTerminal(t, cmd)
			enter(strings.Join(shell.setUp, "; ") + "; " + showWords)
			for typed, want := range map[string]string{
				"comp":                        "completion",
				"completion z":                "completion zsh",
				"help ex":                     "help export",
				"--dry":                       "--dry-run",
				"run --matrix pre":            "run --matrix precise",
				"--matrix=pre":                "--matrix=precise",
				"--matrix mi":                 "--matrix mine.yaml",
				"--only swap,fa":              "--only swap,fast-rollback",
				"--matrix mine.yaml --only o": "--matrix mine.yaml --only own",
				"clean --lab lo":              "clean --lab local",
				"report --ch":                 "report --check",
				"report folder/../fo":         "report folder/../folder",
				"version mi":                  "version mi",
			} {
				if shell.name == "fish" && strings.HasPrefix(typed, "report f") {
					continue // cobra's script offers fish files as well as folders.
				}
				// Ctrl-A goes to the start of the line.
				if got := enter("pqlab " + typed + "\t\x01" + showWords); strings.TrimSuffix(got, "/") != "pqlab "+want {
					t.Errorf("%q and Tab gave %q, want %q", typed, got, want)
				}
			}
		})
	}
}

// showWords prints its arguments between marks that its own echo does not have.
const showWords = `printf '%s ' @{,}go `

// atTerminal starts a shell, and returns a function that enters a line that
// holds showWords, and returns the words.
func atTerminal(t *testing.T, shell *exec.Cmd) func(line string) string {
	keyboard, tty := openTerminal(t)
	defer tty.Close()
	must(t, unix.IoctlSetWinsize(int(tty.Fd()), unix.TIOCSWINSZ, &unix.Winsize{Row: 50, Col: 300}))
	shell.Stdin, shell.Stdout, shell.Stderr = tty, tty, tty
	shell.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	must(t, shell.Start())
	var screen lockedBuffer
	go func() { _, _ = io.Copy(&screen, keyboard) }()
	t.Cleanup(func() {
		_, _ = shell.Process.Kill(), shell.Wait()
		if t.Failed() {
			t.Logf("the terminal got %q", screen.String())
		}
	})
	shown := regexp.MustCompile(`@go @go (.*?) ?@end @end`)
	return func(line string) string {
		before := len(screen.String())
		// Ctrl-E goes to the end of the line.
		_, err := fmt.Fprint(keyboard, line+"\x05 @{,}end\n")
		must(t, err)
		var found []string
		eventually(t, "the shell has run "+line, func() bool {
			found = shown.FindStringSubmatch(screen.String()[before:])
			return found != nil
		})
		return found[1]
	}
}
