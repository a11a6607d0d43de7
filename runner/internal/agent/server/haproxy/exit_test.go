package haproxy

import "testing"

func TestUSR1IsNoFaultOnlyInAWorkerThatHadStopped(t *testing.T) {
	const log = "[WARNING]  (30816) : Proxy pqlab stopped (cumulated conns: FE: 2, BE: 0).\n"
	for _, c := range []struct {
		pid, status string
		want        bool
	}{{"30816", "138", true}, {"30822", "138", false}, {"816", "138", false}, {"30816", "139", false}, {"30822", "143", true}} {
		if got := endedAsAsked(log, c.pid, c.status); got != c.want {
			t.Errorf("worker %s with status %s: got %v, want %v", c.pid, c.status, got, c.want)
		}
	}
}
