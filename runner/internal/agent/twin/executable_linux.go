package twin

import (
	"debug/elf"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/prometheus/procfs"
)

// A pqlab from a plain `go build` needs the host's C library, and the twin's
// may be older or of another kind. So that one comes along, with its loader.
const (
	libDir = ownDir + "/lib"
	loader = libDir + "/loader"
)

// copyOwnFiles gives the twin copies of the inputs and this executable, so that
// it has no way to the originals.
func copyOwnFiles(p plan, _ *settings) error {
	if err := errors.Join(os.MkdirAll(stageRoot+inputsDir, 0o755), copyFile("/proc/self/exe", stageRoot+Executable), copyLibraries()); err != nil {
		return err
	}
	for name, path := range p.Inputs {
		if err := copyInput(path, name); err != nil {
			return refusal{err}
		}
	}
	return nil
}

func copyInput(path, name string) error {
	target := stageRoot + Input(name)
	if info, err := os.Stat(path); err != nil {
		return err
	} else if !info.IsDir() {
		return copyFile(path, target)
	}
	folder, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	if err := os.MkdirAll(target, 0o755); err != nil {
		return err
	}
	return copier{}.copy(folder, target)
}

func copyLibraries() error {
	program, err := elf.Open("/proc/self/exe")
	if err != nil {
		return err
	}
	defer program.Close()
	for _, segment := range program.Progs {
		if segment.Type != elf.PT_INTERP {
			continue
		}
		path, err := io.ReadAll(segment.Open())
		if err != nil {
			return err
		}
		return errors.Join(copyFile(strings.TrimRight(string(path), "\x00"), stageRoot+loader), copyLoadedLibraries())
	}
	return nil
}

func copyLoadedLibraries() error {
	self, err := procfs.Self()
	if err != nil {
		return err
	}
	mappings, err := self.ProcMaps()
	if err != nil {
		return err
	}
	for _, mapping := range mappings {
		if !mapping.Perms.Execute || !strings.Contains(filepath.Base(mapping.Pathname), ".so") {
			continue
		}
		library, err := elf.Open(mapping.Pathname)
		if err != nil {
			return err
		}
		names, _ := library.DynString(elf.DT_SONAME)
		library.Close()
		for _, name := range names {
			if err := copyFile(mapping.Pathname, filepath.Join(stageRoot, libDir, name)); err != nil {
				return err
			}
		}
	}
	return nil
}

// ownCommand returns the command that runs this executable inside. If that takes
// the host's loader, Executable becomes a script that uses it.
func ownCommand() ([]string, error) {
	if _, err := os.Stat(loader); err != nil {
		return []string{Executable}, nil
	}
	trial := exec.Command(Executable)
	trial.Env = []string{roleVariable + "=" + roleTrial}
	if trial.Run() == nil {
		return []string{Executable}, nil
	}
	command := []string{loader, "--library-path", libDir, libDir + "/pqlab"}
	script := fmt.Sprintf("#!/bin/sh\nexec %s \"$@\"\n", strings.Join(command, " "))
	return command, errors.Join(os.Rename(Executable, libDir+"/pqlab"), os.WriteFile(Executable, []byte(script), 0o755))
}
