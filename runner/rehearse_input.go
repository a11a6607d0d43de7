package main

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/pqlab/pqlab/runner/internal/study"
	"github.com/pqlab/pqlab/runner/internal/study/inputs"
	"github.com/pqlab/pqlab/scenarios"
)

const maxStall, maxPatchBytes = time.Minute, 16 << 20

// peak checks --peak-rate and --cores, which are both 0 if absent.
func peak(rate, cores *int) (int, int, error) {
	switch {
	case rate == nil && cores == nil:
		return 0, 0, nil
	case rate == nil || cores == nil:
		return 0, 0, errors.New("--peak-rate and --cores go together (give production's most new connections a second, and the cores that serve them)")
	case *rate < 1 || *rate > maxPeakRate || *cores < 1 || *cores > maxCores:
		return 0, 0, fmt.Errorf("--peak-rate %d --cores %d is out of range (give a rate from 1 to %d, and from 1 to %d cores)", *rate, *cores, maxPeakRate, maxCores)
	}
	return *rate, *cores, nil
}

func (cmd *rehearseCommand) limits() (d scenarios.Decision, err error) {
	d = scenarios.Decision{Stall: cmd.Stall, MayDrop: cmd.MayDrop}
	if cmd.Stall < time.Millisecond || cmd.Stall > maxStall {
		return d, fmt.Errorf("--stall %v is out of range (give a time from 1ms to 1m)", cmd.Stall)
	}
	for _, listener := range cmd.Exempt {
		if address, err := netip.ParseAddrPort(listener); err == nil {
			d.Exempt = append(d.Exempt, address.String())
		} else if port, err := strconv.ParseUint(listener, 10, 16); err == nil {
			d.Exempt = append(d.Exempt, strconv.FormatUint(port, 10))
		} else if strings.ContainsAny(listener, "/@") {
			// As in udp/0.0.0.0:443, unix:/run/a.sock, fd@3 and upstream/app.
			d.Exempt = append(d.Exempt, listener)
		} else {
			return d, fmt.Errorf("--exempt %q is not a listener (give a port, or an address as the report has it, such as [::]:8443, udp/0.0.0.0:443 or upstream/NAME)", listener)
		}
	}
	d.PeakRate, d.Cores, err = peak(cmd.PeakRate, cmd.Cores)
	return d, err
}

// twin describes all of the twin but its root folder, and enters its files in the config.
func (cmd *rehearseCommand) twin(config *study.Config) (t scenarios.Twin, err error) {
	t = scenarios.Twin{Server: cmd.Server, Config: cmd.Config, NormalPriority: cmd.NormalPriority}
	// take does nothing after an error.
	take := func(flag, path, expected string, kinds ...scenarios.InputKind) *scenarios.Input {
		var file inputs.File
		if err == nil {
			if file, err = readTwinInput(path, kinds); err != nil {
				err = fmt.Errorf("%s: %w; give %s", flag, err, expected)
			}
			config.Inputs = append(config.Inputs, file)
		}
		return &file.Input
	}
	switch {
	case len(cmd.More) > 0 && len(cmd.To) == 0:
		return t, fmt.Errorf("%q follows no flag; if it is the new server, put --to before it", cmd.More[0])
	case t.Config != "" && !path.IsAbs(t.Config):
		return t, fmt.Errorf("--config %q names a file within the root, so give its whole path, such as /etc/nginx/nginx.conf", t.Config)
	}
	if cmd.Image != nil {
		t.Image = take("--image", *cmd.Image, "the file that `docker save -o FILE IMAGE` writes, or an OCI archive", scenarios.InputImage)
	}
	for _, dir := range cmd.Add {
		t.Add = append(t.Add, *take("--add", dir, "a folder that is laid out like the root, as in DIR/etc/nginx", scenarios.InputFolder))
	}
	for _, given := range slices.Concat(cmd.To, cmd.More) {
		for _, path := range packagesIn(given) {
			to := take("--to", path, "a server's binary, a folder to lay over the root, .deb or .rpm files, or an image",
				scenarios.InputBinary, scenarios.InputFolder, scenarios.InputDeb, scenarios.InputRPM, scenarios.InputImage)
			if !slices.Contains(t.To, *to) {
				t.To = append(t.To, *to)
			}
		}
	}
	if cmd.Patch != nil {
		t.Patch = take("--patch", *cmd.Patch, "a unified diff, or an empty file for no change", scenarios.InputPatch)
	}
	if err != nil {
		return t, err
	}
	return t, checkNewServer(t)
}

// readTwinInput identifies a file of one of the kinds. What has no other kind may be a patch.
func readTwinInput(path string, kinds []scenarios.InputKind) (inputs.File, error) {
	if path == os.DevNull && kinds[0] == scenarios.InputPatch {
		return inputs.Identify(path, scenarios.InputPatch)
	}
	kind, err := inputs.Kind(path)
	if err != nil {
		return inputs.File{}, err
	}
	if info, err := os.Stat(path); err == nil && kind == "" && info.Size() <= maxPatchBytes {
		kind = scenarios.InputPatch
	}
	if !slices.Contains(kinds, kind) {
		return inputs.File{}, fmt.Errorf("%s is not what this flag takes", path)
	}
	return inputs.Identify(path, kind)
}

// packagesIn gives the packages of a folder that has some, since nobody means to lay
// them over the root. Any other path stands for itself.
func packagesIn(path string) []string {
	var packages []string
	entries, _ := os.ReadDir(path)
	for _, entry := range entries {
		if name := entry.Name(); strings.HasSuffix(name, ".deb") || strings.HasSuffix(name, ".rpm") {
			packages = append(packages, filepath.Join(path, name))
		}
	}
	if len(packages) == 0 {
		return []string{path}
	}
	return packages
}

// checkNewServer refuses what cannot be one change.
func checkNewServer(t scenarios.Twin) error {
	count := map[scenarios.InputKind]int{}
	for i, to := range t.To {
		count[to.Kind]++
		if slices.ContainsFunc(t.To[:i], func(other scenarios.Input) bool { return other.Name == to.Name }) {
			return fmt.Errorf("--to has two files named %s, which change.sh could not tell apart; rename one", to.Name)
		}
	}
	switch {
	case count[scenarios.InputImage] > 0 && t.Image == nil:
		return errors.New("--to has an archive, which pqlab takes for a new image; give the one that runs today as --image, or unpack it and give the folder")
	case count[scenarios.InputImage] > 0 && len(t.To) > 1:
		return errors.New("a new image is the whole of the new server; give it alone as --to")
	case count[scenarios.InputBinary] > 1:
		return errors.New("--to has several binaries; give the server's alone, and its modules in a folder that is laid out like the root")
	case count[scenarios.InputDeb]+count[scenarios.InputRPM] > 0 && len(count) > 1:
		return errors.New("--to mixes packages with other files; give only .deb files, or only .rpm files")
	}
	return nil
}
