package site

import (
	"io"
	"os"
	"regexp"
	"strings"
)

// LogMark is the present end of the error log.
func (s Server) LogMark() int64 {
	if info, err := os.Stat(s.ErrorLog); err == nil {
		return info.Size()
	}
	return 0
}

var seriousLine = regexp.MustCompile(`(?m)^.* \[(?:emerg|alert|crit)\] .*$`)

// ErrorsSince gives the first serious lines of the error log after a mark.
func (s Server) ErrorsSince(mark int64) string {
	const mostLines, mostBytes = 10, 16 << 20
	// In a container the log is a link to the server's output.
	if info, err := os.Stat(s.ErrorLog); err != nil || !info.Mode().IsRegular() {
		return ""
	}
	file, err := os.Open(s.ErrorLog)
	if err != nil {
		return ""
	}
	defer file.Close()
	text, _ := io.ReadAll(io.NewSectionReader(file, mark, mostBytes))
	return strings.Join(seriousLine.FindAllString(string(text), mostLines), "\n")
}
