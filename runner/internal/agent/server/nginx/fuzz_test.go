package nginx

import (
	"strings"
	"testing"
)

func FuzzErrorLog(f *testing.F) {
	f.Add("2025/01/02 03:04:05 [alert] 7#0: worker process 8 exited on signal 9\nnginx: [emerg] bind() failed\n")
	f.Add("[notice] 7#0: signal process started\n[crit]")
	f.Fuzz(func(t *testing.T, log string) {
		got := string(firstError(log))
		if strings.Contains(got, "\n") || got != string(firstError("")) && !strings.Contains(log, got) {
			t.Errorf("%q is not part of a line of the log", got)
		}
		if strings.Contains(log, "[emerg]") != strings.HasPrefix(got, "[emerg]") {
			t.Errorf("%q is not the line of the highest severity", got)
		}
	})
}
