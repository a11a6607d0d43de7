package agent

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/pqlab/pqlab/runner/internal/agent/sample"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/runner/internal/job"
)

// journal appends a job's updates. It is safe for concurrent use.
type journal struct {
	mu   sync.Mutex
	file *os.File
	// err is the first failure. Nothing follows a line that may be torn.
	err error
}

func (j *journal) add(update job.Update) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.err == nil {
		j.err = json.NewEncoder(j.file).Encode(update)
	}
	return j.err
}

// watch copies the journal to w as it grows. If the job's process goes without
// writing an End, watch stops its servers and writes one.
func (f folder) watch(w io.Writer) error {
	file, err := os.Open(f.path(journalFile))
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewReader(file)
	var line []byte
	for running := true; ; {
		part, err := lines.ReadBytes('\n')
		line = append(line, part...)
		switch {
		case err == nil:
			var update job.Update
			if err := json.Unmarshal(line, &update); err != nil {
				// A crash of the host can leave anything at a file's end.
				if _, running = f.owner(); !running {
					return f.writeCrashEnd(w)
				}
				return fmt.Errorf("the journal of job %s is damaged: %w", f.id, err)
			}
			if _, err := w.Write(line); err != nil || update.End != nil {
				return err
			}
			line = line[:0]
		case !errors.Is(err, io.EOF):
			return err
		case running:
			// The journal is read once more after the process is seen gone.
			time.Sleep(watchTime)
			_, running = f.owner()
		default:
			return f.writeCrashEnd(w)
		}
	}
}

// stopped reads the journal for as far as it is whole. One that is missing has not ended.
func (f folder) stopped() (s job.Stopped) {
	file, err := os.Open(f.path(journalFile))
	if err != nil {
		return s
	}
	defer file.Close()
	for updates := json.NewDecoder(file); !s.Ended; {
		var update job.Update
		if updates.Decode(&update) != nil {
			break
		}
		s = job.Stopped{Last: cmp.Or(update.Progress, s.Last), Ended: update.End != nil}
	}
	return s
}

func (f folder) writeCrashEnd(w io.Writer) error {
	report := f.crashReport()
	return json.NewEncoder(w).Encode(job.Update{End: &job.End{Error: report.Error(), Transient: !server.DiskFull(report)}})
}

// watchTime is the pause between looks at a journal, which share the cores
// with the measurement.
const watchTime = 100 * time.Millisecond

// crashReport stops what a dead job left, and says what is known of its death.
func (f folder) crashReport() error {
	const keep = 2000
	p, _ := f.owner()
	report := fmt.Errorf("the agent (pid %d) died before its job was done; `dmesg` there tells if memory ran out", p.PID)
	if p.Boot != "" && p.Boot != sample.BootID() {
		report = errors.New("the host rebooted before the job was done; `journalctl -b -1` there tells why")
	} else if err := checkDiskSpace(f.hostDir); err != nil {
		report = f.explain(err)
	}
	if log, _ := os.ReadFile(f.path(logFile)); len(log) > 0 {
		report = fmt.Errorf("%w; the agent's log says: %w", report, server.Output(strings.TrimSpace(string(log[:min(len(log), keep)]))))
	}
	if err := f.killLeftovers(); err != nil {
		report = fmt.Errorf("%w; %w", report, err)
	}
	return report
}
