package site

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/coreos/go-systemd/v22/unit"

	"github.com/pqlab/pqlab/runner/internal/agent/twin"
)

// service is a unit's [Service] section, with its drop-ins.
type service struct {
	name     string
	files    []string
	enabled  bool
	settings map[string][]string
}

// services reads every service that can be started, and the named one if it is an instance of a template.
func services(named string) (found []service) {
	enabled := map[string]bool{}
	if named != "" {
		enabled[named] = false
	}
	for _, folder := range slices.Backward(twin.UnitFolders()) {
		for _, pattern := range []string{"*.service", "*.wants/*.service", "*.requires/*.service"} {
			paths, _ := filepath.Glob(filepath.Join(folder, pattern))
			for _, path := range paths {
				name := filepath.Base(path)
				enabled[name] = enabled[name] || filepath.Dir(path) != folder
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(enabled)) {
		if s, ok := readService(name); ok {
			s.enabled = enabled[name]
			found = append(found, s)
		}
	}
	return found
}

// readService reports false for a unit that is missing or masked, a template, or another name of a unit.
func readService(name string) (service, bool) {
	stem, instance, templated := strings.Cut(strings.TrimSuffix(name, ".service"), "@")
	names := []string{name}
	if templated {
		names = append(names, stem+"@.service")
	}
	var file string
	for _, name := range slices.Backward(names) {
		for _, folder := range slices.Backward(twin.UnitFolders()) {
			if _, err := os.Lstat(filepath.Join(folder, name)); err == nil {
				file = realPath(filepath.Join(folder, name))
			}
		}
	}
	dropIns := map[string]string{}
	for _, dir := range twin.DropInFolders(name) {
		for _, folder := range slices.Backward(twin.UnitFolders()) {
			paths, _ := filepath.Glob(filepath.Join(folder, dir, "*.conf"))
			for _, path := range paths {
				dropIns[filepath.Base(path)] = realPath(path)
			}
		}
	}
	if templated && instance == "" || !slices.Contains(names, filepath.Base(file)) {
		return service{}, false
	}
	s := service{name: name, files: []string{file}, settings: map[string][]string{}}
	for _, base := range slices.Sorted(maps.Keys(dropIns)) {
		if dropIns[base] != os.DevNull {
			s.files = append(s.files, dropIns[base])
		}
	}
	specifiers := strings.NewReplacer("%%", "%", "%i", instance, "%I", unit.UnitNameUnescape(instance), "%p", stem, "%n", name,
		"%N", strings.TrimSuffix(name, ".service"), "%t", "/run", "%E", "/etc", "%S", "/var/lib", "%L", "/var/log", "%C", "/var/cache")
	for _, file := range s.files {
		text, _ := os.ReadFile(file)
		// What comes before a mistake still counts, as it does for systemd.
		options, _ := unit.DeserializeOptions(bytes.NewReader(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))))
		for _, o := range options {
			switch {
			case o.Section != "Service":
			case o.Value == "":
				delete(s.settings, o.Name)
			default:
				s.settings[o.Name] = append(s.settings[o.Name], specifiers.Replace(strings.ReplaceAll(o.Value, "\\\n", " ")))
			}
		}
	}
	return s, len(s.settings["ExecStart"]) > 0
}

func (s service) get(name string) string { return word(s.settings[name], len(s.settings[name])-1) }

// environment is what the unit gives its commands. Of two with one name, the later counts.
func (s service) environment() (env []string) {
	for _, line := range s.settings["Environment"] {
		env = append(env, splitWords(line)...)
	}
	for _, pattern := range s.settings["EnvironmentFile"] {
		paths, _ := filepath.Glob(strings.TrimPrefix(pattern, "-"))
		for _, path := range paths {
			text, _ := os.ReadFile(path)
			for line := range strings.Lines(strings.ReplaceAll(string(text), "\\\n", "")) {
				if name, value, ok := strings.Cut(strings.TrimSpace(line), "="); ok && name != "" && !strings.ContainsAny(name[:1], "#;") {
					env = append(env, strings.TrimSpace(name)+"="+strings.Join(splitWords(value), " "))
				}
			}
		}
	}
	return env
}

func lookUpEnv(env []string, name string) (string, bool) {
	for _, entry := range slices.Backward(env) {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value, true
		}
	}
	return "", false
}

// command is ExecStart. A word that is $NAME gives several words, and ${NAME} stays within its own.
func (s service) command(env []string) (command []string) {
	line := s.settings["ExecStart"][0]
	bare := strings.TrimLeft(line, "-@:+!")
	words := splitWords(bare)
	if strings.Contains(line[:len(line)-len(bare)], "@") && len(words) > 1 {
		words = slices.Delete(words, 1, 2)
	}
	value := func(name string) string {
		text, _ := lookUpEnv(env, name)
		return text
	}
	for _, w := range words {
		switch {
		case strings.Contains(w, "${"):
			command = append(command, os.Expand(w, value))
		case strings.HasPrefix(w, "$"):
			command = append(command, splitWords(value(w[1:]))...)
		default:
			command = append(command, w)
		}
	}
	return command
}

// splitWords splits at spaces outside quotes, as systemd and a shell do.
func splitWords(text string) (words []string) {
	var current strings.Builder
	var quote rune
	begun, escaped := false, false
	for _, r := range text + " " {
		switch {
		case escaped:
			current.WriteRune(r)
			escaped = false
		case r == '\\' && quote != '\'':
			begun, escaped = true, true
		case quote != 0 && r == quote:
			quote = 0
		case quote == 0 && (r == '"' || r == '\''):
			begun, quote = true, r
		case quote != 0 || !strings.ContainsRune(" \t\r\n", r):
			current.WriteRune(r)
			begun = true
		case begun:
			words, begun = append(words, current.String()), false
			current.Reset()
		}
	}
	return words
}
