package haproxy

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/server"
)

// HAProxy never waits to log: a thread that finds a descriptor held by another,
// which the kernel may have preempted, drops its line. So each line goes to
// several descriptors of the one file, stamped with the request's number, and
// sortLog keeps one copy. A single thread writes as many, or the copies' CPU would
// pass for a cost of threads.
const (
	firstLogDescriptor = 3
	logCopies          = 3
	// failurePrefix starts the line of a connection that ended before a request.
	failurePrefix = "[CLIENT] "
)

func logDescriptors() []int {
	var descriptors []int
	for i := range logCopies {
		descriptors = append(descriptors, firstLogDescriptor+i)
	}
	return descriptors
}

// stamp ends a log format: "#PID.REQUEST".
const stamp = "#%pid.%rt"

// sortLog writes each stamped line of raw once, without its stamp, to access or
// to failures. Lines without one are notices, which the error log has already.
func sortLog(access, failures io.Writer, raw io.Reader) error {
	requests, others := bufio.NewWriter(access), bufio.NewWriter(failures)
	// awaited counts the copies still to come, so it holds only a few lines.
	awaited := map[string]int{}
	lines := bufio.NewScanner(raw)
	for lines.Scan() {
		text, id, stamped := strings.Cut(lines.Text(), " #")
		if !stamped || strings.Trim(id, "0123456789") != "." {
			continue
		}
		left, repeated := awaited[id]
		if !repeated {
			left = logCopies
			to := requests
			if strings.HasPrefix(text, failurePrefix) {
				to = others
			}
			fmt.Fprintln(to, text)
		}
		if awaited[id] = left - 1; left <= 1 {
			delete(awaited, id)
		}
	}
	return errors.Join(lines.Err(), requests.Flush(), others.Flush())
}

// firstAlert is HAProxy's first alert in text, or empty if there is none.
func firstAlert(text string) string {
	match := regexp.MustCompile(`(?m)^\[ALERT\] +\(\d+\) : (?:config : )?(.*?)\.?$`).FindStringSubmatch(text)
	if match == nil {
		return ""
	}
	return match[1]
}

// reason is why HAProxy failed, by its output.
func reason(text string) server.Output {
	if said := firstAlert(text); said != "" {
		return server.Output("[ALERT] " + said)
	}
	// If the binary could not run, the last line is the dynamic loader's.
	last := strings.TrimSpace(text)
	if last = last[strings.LastIndexByte(last, '\n')+1:]; last == "" || strings.HasPrefix(last, "[") {
		return "HAProxy gave no reason"
	}
	return server.Output(last)
}

// loggedFaults finds the workers that crashed.
func loggedFaults(log string) (faults []server.LoggedFault) {
	for _, match := range regexp.MustCompile(`worker \((\d+)\) exited with code (\d+) \((.*)\)`).FindAllStringSubmatch(log, -1) {
		if pid, _ := strconv.Atoi(match[1]); !exitedNormally(log, match[1], match[2]) {
			faults = append(faults, server.LoggedFault{Worker: pid, Fault: results.Fault{
				Blame: results.BlameServer, Detail: fmt.Sprintf("worker %d ended with status %s (%s)", pid, match[2], match[3]),
			}})
		}
	}
	return faults
}

// exitedNormally reports whether a worker's exit status is no fault. 143 is the
// answer to TERM. 138 is death by USR1, which the master sends to former workers
// again when it stops: one that obeyed the first dies of that only once it has
// finished its work and dropped its handlers.
func exitedNormally(log, pid, status string) bool {
	return status == "0" || status == "143" ||
		status == "138" && regexp.MustCompile(`\(`+pid+`\) : Proxy \S+ stopped`).MatchString(log)
}
