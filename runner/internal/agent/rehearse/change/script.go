package change

import (
	"errors"
	"fmt"
	"net"
	"regexp"
	"slices"
	"strings"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

// signals are those that make a server's master read its files again, and stop gracefully.
type signals struct{ Reload, Stop string }

var serverSignals = map[string]signals{
	scenarios.Nginx:   {Reload: "HUP", Stop: "QUIT"},
	scenarios.HAProxy: {Reload: "USR2", Stop: "USR1"},
}

// script is what the templates are filled from.
type script struct {
	Change
	Test, Start command
	Signals     signals
	// Swap is nginx's, with two masters. HAProxy takes up a new binary by a reload.
	Nginx, Swap, Restart, VerifyOnly bool
	State                            string
	OldBinary, NewBinary             string
	Touched, Untouched               []File
	Sources                          []Package
	// Steps are lines of shell that install the files.
	Steps       []string
	ReloadUnits bool
	RPM         bool
	// DatabaseSum pins dpkg's list of packages, since apt might remove others from another.
	Database, DatabaseSum string
	// names are those of the old and the new binary.
	names []string
}

func newScript(c Change) (*script, error) {
	s := &script{Change: c, Nginx: c.Server == scenarios.Nginx, Restart: c.Method == results.MethodReplace}
	s.Swap = s.Nginx && c.Method == results.MethodSwap
	s.VerifyOnly = s.Restart && c.Unit == "" && len(c.Start.Args) == 0
	s.State = StateFolder + "/" + sumOf(fmt.Appendf(nil, "%q %q %v", c.Binary, c.Unit, c.Files))[:12]
	s.Test = newCommand(c.Test)
	if c.Unit == "" {
		s.Start = newCommand(c.Start)
	} else if !s.Swap {
		s.PIDFile = "" // systemd knows the master
	}
	if err := s.checkServer(); err != nil {
		return nil, err
	}
	if err := s.addSites(); err != nil {
		return nil, err
	}
	files := map[string]File{}
	for _, f := range c.Files {
		if err := f.check(); err != nil {
			return nil, err
		}
		// A file that is listed both as changed and as to be pinned is changed.
		if earlier := files[f.Path]; earlier.Before == earlier.After {
			files[f.Path] = f
		}
	}
	if s.VerifyOnly {
		return s, s.addFiles(files)
	}
	var err error
	if s.OldBinary, err = s.findBinary(files, func(f File) string { return f.Before }); err != nil {
		return nil, err
	}
	if s.NewBinary, err = s.findBinary(files, func(f File) string { return f.After }); err != nil {
		return nil, err
	}
	if len(c.Packages) > 0 {
		if err := s.addPackages(files); err != nil {
			return nil, err
		}
	}
	return s, s.addFiles(files)
}

func (s *script) checkServer() error {
	var known bool
	switch s.Signals, known = serverSignals[s.Server]; {
	case !known:
		return fmt.Errorf("there is no change script for the server %q", s.Server)
	case s.Method != results.MethodSwap && s.Method != results.MethodReload && !s.Restart:
		return fmt.Errorf("there is no change script for the method %q", s.Method)
	case s.VerifyOnly:
		return nil
	case len(s.Test.Args) == 0:
		return errors.New("the change script needs a command that tests the config")
	case s.PIDFile == "" && (s.Unit == "" || s.Swap):
		return fmt.Errorf("the change script cannot find the master of %s: give the server a pid file", s.Server)
	}
	return nil
}

func (s *script) addSites() error {
	s.Sites = slices.Clone(s.Sites)
	for i, site := range s.Sites {
		host, port, err := net.SplitHostPort(site.Address)
		if err != nil || strings.HasPrefix(host, "-") {
			return fmt.Errorf("the change script cannot probe %q: it is not a host and port", site.Address)
		}
		switch host {
		case "", "0.0.0.0":
			host = "127.0.0.1"
		case "::":
			host = "::1"
		}
		s.Sites[i].Address = net.JoinHostPort(host, port)
	}
	return nil
}

// Executables is a shell pattern for the server's /proc/PID/exe, which gains a suffix once the file is replaced.
func (s *script) Executables() string {
	old, current := s.names[0], s.names[1]
	switch {
	case strings.HasPrefix(current, old):
		return "*/" + literal(old) + "*"
	case strings.HasPrefix(old, current):
		return "*/" + literal(current) + "*"
	}
	return "*/" + literal(old) + "* | */" + literal(current) + "*"
}

// Verifiable tells whether verify has anything to probe.
func (s *script) Verifiable() bool {
	return slices.ContainsFunc(s.Sites, func(site Site) bool { return site.After != "" })
}

// Held says for how long an open connection keeps a master.
func (s *script) Held() string {
	if s.ShutdownTimeout == 0 {
		return "for as long as they last (worker_shutdown_timeout is not set)"
	}
	return fmt.Sprintf("for up to %v (worker_shutdown_timeout)", s.ShutdownTimeout)
}

// Programs lists those that a small system may lack, or whose absence would go unnoticed.
func (s *script) Programs() string {
	programs := "flock grep ls readlink sed sha256sum sleep stat sync tr"
	if s.Unit != "" {
		programs += " systemctl"
	} else if len(s.Start.Args) > 0 {
		programs += " setsid"
	}
	if s.RPM {
		programs += " rpm"
	} else if len(s.Packages) > 0 {
		programs += " dpkg"
	}
	return programs
}

// Borrows tells whether a variable is taken from the running server.
func (s *script) Borrows() bool { return len(s.Test.Borrow)+len(s.Start.Borrow) > 0 }

// Plain tells whether the change only rewrites regular files, and at most one from a new file.
// Saving and restoring then need to know nothing of links, folders, or files that go together.
func (s *script) Plain() bool {
	return len(s.Packages) == 0 && len(s.Sources) <= 1 && !slices.ContainsFunc(s.Touched, func(f File) bool {
		return !sha256Hex.MatchString(f.Before) || !sha256Hex.MatchString(f.After)
	})
}

// Rewrites tells whether the script writes any file itself.
func (s *script) Rewrites() bool { return len(s.Steps) > 0 || len(s.Packages) > 0 && !s.RPM }

// command has in Words the settings that the script may hold, and in Borrow the names of the others.
type command struct {
	Command
	Words, Borrow []string
}

var (
	variableName = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	notSecret    = regexp.MustCompile(`^(PATH|TZ|LD_LIBRARY_PATH|LD_PRELOAD|OPENSSL_(CONF|MODULES|ENGINES)|SSL_CERT_(FILE|DIR))$`)
)

func newCommand(c Command) command {
	out := command{Command: c}
	for _, setting := range c.Env {
		switch name, _, _ := strings.Cut(setting, "="); {
		case notSecret.MatchString(name):
			out.Words = append(out.Words, setting)
		case variableName.MatchString(name):
			out.Borrow = append(out.Borrow, name)
		}
	}
	if len(out.Words) > 0 {
		out.Words = slices.Insert(out.Words, 0, "env")
	}
	out.Words = append(out.Words, c.Args...)
	return out
}
