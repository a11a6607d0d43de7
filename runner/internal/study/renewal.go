package study

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pqlab/pqlab/results"
)

// survey describes the lab as it is now.
func (s *study) survey(ctx context.Context) (err error) {
	s.found = results.Lab{Name: s.Lab.Name, Kind: s.Kind, HourlyUSD: s.Lab.HourlyUSD}
	if s.found.Target, err = s.target.Describe(ctx); err == nil {
		s.found.Load, err = s.load.Describe(ctx)
	}
	return err
}

// recheck follows a broken job, since a host may have rebooted: it has then lost
// its tuning, and in a cloud it may be on other hardware.
func (s *study) recheck(ctx context.Context) error {
	if s.Lab.Tunable {
		if err := s.prepare(ctx); err != nil {
			return err
		}
	}
	if err := s.survey(ctx); err != nil {
		return err
	}
	return s.Folder.checkLab(s.record.Lab, s.found)
}

// noteRenewal records the lab as renewed if its hosts or binaries are not those
// on which the last runs were made.
func (s *study) noteRenewal() error {
	now := results.Renewal{At: time.Now().UTC(), Target: s.found.Target, Load: s.found.Load, Binaries: map[string]string{}}
	last := results.Renewal{Target: s.record.Lab.Target, Load: s.record.Lab.Load, Binaries: map[string]string{}}
	for name, binary := range s.binaries {
		first, err := results.ReadBuild(s.Folder.Dir, name)
		if err != nil {
			return err
		}
		now.Binaries[name], last.Binaries[name] = binary.SHA256, first.SHA256
	}
	if n := len(s.record.Renewals); n > 0 {
		last = s.record.Renewals[n-1]
	}
	if now.Changes = renewed(last, now); len(now.Changes) > 0 {
		s.Display.Say("the lab was renewed (%s); its hardware and recipes are the same, so the study goes on, and records it", strings.Join(now.Changes, "; "))
		s.record.Renewals = append(s.record.Renewals, now)
	}
	return nil
}

// renewed names what differs. It gives no values, since those of a host may be private.
func renewed(was, now results.Renewal) []string {
	changes := slices.Concat(hostChanges("target", was.Target, now.Target), hostChanges("load host", was.Load, now.Load))
	for _, name := range slices.Sorted(maps.Keys(now.Binaries)) {
		if was.Binaries[name] != now.Binaries[name] {
			changes = append(changes, fmt.Sprintf("build %s: compiled again", name))
		}
	}
	return changes
}

func hostChanges(name string, was, now results.Host) []string {
	var differ []string
	for _, fact := range [][3]string{
		{"address", was.Address, now.Address},
		// Older studies have no boot.
		{"boot", cmp.Or(was.Boot, now.Boot), now.Boot},
		{"zone", was.Zone, now.Zone},
		{"image", was.Image, now.Image},
		{"OS", was.OS, now.OS},
		{"kernel", was.Kernel, now.Kernel},
	} {
		if fact[1] != fact[2] {
			differ = append(differ, fact[0])
		}
	}
	if len(differ) == 0 {
		return nil
	}
	return []string{name + ": another " + strings.Join(differ, ", ")}
}

// placeRun records that a run was made on the lab as last renewed. It may be
// there already, from a runner that did not live to make it whole.
func (s *study) placeRun(id string) {
	for i := range s.record.Renewals {
		r := &s.record.Renewals[i]
		if r.Runs = slices.DeleteFunc(r.Runs, func(other string) bool { return other == id }); i == len(s.record.Renewals)-1 {
			r.Runs = append(r.Runs, id)
		}
	}
}
