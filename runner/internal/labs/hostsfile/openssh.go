package hostsfile

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// sshConfigTimeout bounds `ssh -G`, which runs the commands of Match exec.
const sshConfigTimeout = time.Minute

// openSSH asks the installed ssh what its configuration says.
type openSSH struct {
	home string
	// config stands in for the usual configuration files if it is not empty.
	config string
}

// settings is what `ssh -G` prints: values by lower-case keyword.
type settings map[string][]string

// get returns a keyword's value, or "" if it is unset or "none".
func (s settings) get(keyword string) string {
	if values := s[keyword]; len(values) > 0 && values[0] != "none" {
		return values[0]
	}
	return ""
}

// arguments names a destination to ssh.
func (o openSSH) arguments(to destination) []string {
	var args []string
	for _, option := range [][]string{{"-F", o.config}, {"-J", to.jump}, {"-l", to.user}, {"-p", to.port}} {
		if option[1] != "" {
			args = append(args, option...)
		}
	}
	return append(args, to.host)
}

func (o openSSH) settings(to destination, options ...string) (settings, error) {
	ctx, cancel := context.WithTimeout(context.Background(), sshConfigTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, "ssh", slices.Concat([]string{"-G", "-T"}, options, o.arguments(to))...)
	cmd.WaitDelay = time.Second
	out, err := cmd.Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case errors.Is(err, exec.ErrNotFound):
		return nil, errors.New("ssh is not installed, and pqlab asks it what a host's name means (install the OpenSSH client)")
	case err != nil && ctx.Err() != nil:
		return nil, fmt.Errorf("`ssh -G %s` gave no answer within %v (check the configuration's Match exec commands)", to.host, sshConfigTimeout)
	case exited:
		return nil, fmt.Errorf("ssh refuses its configuration for %s: %s", to.host, strings.Join(strings.Fields(string(exit.Stderr)), " "))
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return nil, fmt.Errorf("cannot run ssh: %w", err)
	}
	s := settings{}
	for line := range strings.Lines(string(out)) {
		keyword, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), " ")
		s[keyword] = append(s[keyword], value)
	}
	return s, nil
}

// expandPaths expands ~, % tokens and ${VARIABLES} in the names of key files.
// `ssh -G` prints those as written, but expands a control path by the same rules.
func (o openSSH) expandPaths(to destination, names []string) ([]string, error) {
	var paths []string
	for _, name := range names {
		if name == "none" {
			continue
		}
		if strings.ContainsAny(name, "%$") || strings.HasPrefix(o.expandHome(name), "~") {
			s, err := o.settings(to, "-S", name)
			if err != nil {
				return nil, err
			}
			name = s.get("controlpath")
		}
		paths = append(paths, o.expandHome(name))
	}
	return paths, nil
}

// splitPaths parts a list of files. `ssh -G` prints it without quotes, so a
// word that cannot start an absolute path belongs to the name before it.
func (o openSSH) splitPaths(list string) []string {
	var paths []string
	for word := range strings.FieldsSeq(list) {
		if len(paths) > 0 && !strings.ContainsAny(word[:1], "/~") {
			paths[len(paths)-1] += " " + word
		} else {
			paths = append(paths, o.expandHome(word))
		}
	}
	return paths
}

func (o openSSH) expandHome(name string) string {
	if rest, found := strings.CutPrefix(name, "~/"); found {
		return filepath.Join(o.home, rest)
	}
	return name
}
