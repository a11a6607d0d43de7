package nginx

import (
	"net/netip"
	"strings"
	"testing"

	"github.com/pqlab/pqlab/runner/internal/agent/server"
	"github.com/pqlab/pqlab/scenarios"
)

func TestConfigFollowsTheArm(t *testing.T) {
	host := server.Site{Address: netip.MustParseAddrPort("[::1]:8443"), DefaultWorkers: 3}
	for _, c := range []struct {
		arm   scenarios.Arm
		lines []string
	}{
		{
			scenarios.Arm{Groups: []string{"X25519MLKEM768", "P-256"}, Reuseport: true},
			[]string{"worker_processes 3;", "listen [::1]:8443 ssl reuseport backlog=16384;", `ssl_ecdh_curve "X25519MLKEM768:prime256v1";`, "ssl_session_tickets off;"},
		},
		{
			scenarios.Arm{RawGroups: "auto", Workers: 5, Tickets: true},
			[]string{"worker_processes 5;", "listen [::1]:8443 ssl backlog=16384;", `ssl_ecdh_curve "auto";`, "ssl_session_tickets on;"},
		},
		{
			scenarios.Arm{Name: `$"`, RawGroups: `a"; b\`},
			[]string{`ssl_ecdh_curve "a\"; b\\";`, `return 200 "2422";`},
		},
	} {
		text, err := dialect{}.render(host, c.arm)
		must(t, err)
		for _, line := range c.lines {
			if !strings.Contains(string(text), line+"\n") {
				t.Errorf("%+v: no %s in\n%s", c.arm, line, text)
			}
		}
	}
}
