package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/procfs"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/scenarios"
)

// walk calls see for each file beneath dir, with its path from there.
func (cs *chaosStudy) walk(dir string, see func(name string, info fs.FileInfo)) {
	must(cs.t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		info, err := entry.Info()
		if err == nil {
			see(name, info)
		}
		return err
	}))
}

// fingerprint gives the hash and the time of each file of a run.
func (cs *chaosStudy) fingerprint(id string) map[string]string {
	dir, files := results.RunDir(cs.out(), id), map[string]string{}
	cs.walk(dir, func(name string, info fs.FileInfo) {
		file, err := results.HashFile(filepath.Join(dir, name))
		must(cs.t, err)
		files[name] = fmt.Sprint(file.SHA256, " ", info.ModTime())
	})
	return files
}

func (cs *chaosStudy) noteWholeRuns() {
	for _, run := range cs.plan.Runs {
		if cs.whole[run.ID] == nil && cs.isWhole(run.ID) {
			cs.whole[run.ID] = cs.fingerprint(run.ID)
		}
	}
}

// checkResults wants every run once and whole, a report on them, and no other file.
func (cs *chaosStudy) checkResults() {
	study, err := results.ReadStudy(cs.out())
	must(cs.t, err)
	if study.Finished.IsZero() {
		cs.t.Error("the study is not finished")
	}
	if damage := study.Inspect(cs.out()); len(damage) > 0 || len(study.Contents.Runs) != len(cs.plan.Runs) {
		cs.t.Errorf("got the damage %+v and the contents %+v, want none and every run", damage, study.Contents)
	}
	if len(study.Discarded) > 0 {
		cs.t.Errorf("runs were made again: %+v", study.Discarded)
	}
	if folders, _ := os.ReadDir(filepath.Join(cs.out(), "runs")); len(folders) != len(cs.plan.Runs) {
		cs.t.Errorf("got the runs %v, want %d", folders, len(cs.plan.Runs))
	}
	for _, planned := range cs.plan.Runs {
		cs.checkRun(planned)
	}
	cs.walk(cs.dir, func(name string, _ fs.FileInfo) {
		if base := filepath.Base(name); strings.HasPrefix(base, ".") || strings.HasSuffix(base, ".part") {
			cs.t.Errorf("a temporary file is left: %s", name)
		}
	})
	var s summary
	data, err := os.ReadFile(filepath.Join(cs.out(), "summary.json"))
	must(cs.t, err)
	must(cs.t, json.Unmarshal(data, &s))
	// A busy machine may make a run inconclusive.
	if len(s.Runs) != len(cs.plan.Runs) || s.Verdict != "pass" && s.Verdict != "inconclusive" {
		cs.t.Errorf("got the summary %+v, want every run and no failure", s)
	}
	if out, err := cs.command("report", "--check", "out").CombinedOutput(); err != nil && exitStatus(err) != exitUnfinished {
		cs.t.Errorf("the report does not follow from the records: %v\n%s", err, out)
	}
}

func (cs *chaosStudy) checkRun(planned scenarios.Run) {
	id, dir := planned.ID, results.RunDir(cs.out(), planned.ID)
	run, err := results.ReadRun(cs.out(), id)
	must(cs.t, err)
	must(cs.t, run.Verify(dir))
	files, listed := cs.fingerprint(id), []string{"run.json"}
	for _, file := range run.Files {
		listed = append(listed, file.Name)
	}
	slices.Sort(listed)
	if diff := cmp.Diff(listed, slices.Sorted(maps.Keys(files))); diff != "" {
		cs.t.Errorf("%s has other files than it lists: %s", id, diff)
	}
	if before := cs.whole[id]; before != nil && !maps.Equal(before, files) {
		cs.t.Errorf("%s changed after it was whole: %s", id, cmp.Diff(before, files))
	}
	if len(cs.starts[id]) > 1 {
		cs.t.Errorf("%s was made again: %q", id, cs.starts[id])
	}
	var scheduled, rows []time.Duration
	for _, segment := range planned.Segments {
		for i := range segment.Requests() {
			scheduled = append(scheduled, segment.Due(i))
		}
	}
	must(cs.t, results.ScanRequests(dir, func(r *results.Request) error {
		rows = append(rows, r.Due)
		if r.Error != "" {
			cs.t.Errorf("%s: the request due at %v failed: %s", id, r.Due, r.Error)
		}
		return nil
	}))
	if len(rows) == 0 || !slices.Equal(rows, scheduled) {
		cs.t.Errorf("%s has %d rows, which are not its %d scheduled requests", id, len(rows), len(scheduled))
	}
}

// checkQuiet wants no download, upload, build or other run beside a measurement.
func (cs *chaosStudy) checkQuiet() {
	// Logins and journals take far less than this, and the agent far more.
	const chatter = 256 << 10
	for _, planned := range cs.plan.Runs {
		run, err := results.ReadRun(cs.out(), planned.ID)
		must(cs.t, err)
		from, to := run.Start, run.Start.Add(planned.Length)
		during := func(at time.Time) bool { return at.After(from) && at.Before(to) }
		if n := cs.target.Carried(from, to) + cs.load.Carried(from, to); n > chatter {
			cs.t.Errorf("the links carried %d bytes during %s", n, run.ID)
		}
		if slices.ContainsFunc(cs.builds, during) {
			cs.t.Errorf("a build job started during %s", run.ID)
		}
		for _, folder := range []string{"runs", "builds"} {
			cs.walk(filepath.Join(cs.out(), folder), func(name string, info fs.FileInfo) {
				if during(info.ModTime()) {
					cs.t.Errorf("%s/%s was downloaded during %s", folder, name, run.ID)
				}
			})
		}
		for _, other := range cs.plan.Runs {
			if record, err := results.ReadRun(cs.out(), other.ID); err == nil && during(record.Start) {
				cs.t.Errorf("%s started during %s", other.ID, run.ID)
			}
		}
	}
}

// checkHosts wants no process and no file left.
func (cs *chaosStudy) checkHosts() {
	// Those that served a link that broke take a moment to notice; jobs and servers get none.
	cs.await("the agent's commands have exited", func() bool {
		all, err := procfs.AllProcs()
		must(cs.t, err)
		waiting := false
		for _, p := range all {
			if exe, _ := p.Executable(); strings.HasPrefix(exe, cs.hosts+"/") {
				args, _ := p.CmdLine()
				if slices.Contains(args, "work") || !strings.Contains(exe, "/agent-") {
					cs.t.Fatalf("process %d is left: %q", p.PID, args)
				}
				waiting = true
			}
		}
		return !waiting
	})
	for _, dir := range []string{cs.tmp, filepath.Join(cs.hosts, "target"), filepath.Join(cs.hosts, "load")} {
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			cs.t.Errorf("files are left in %s: %v", dir, left)
		}
	}
}
