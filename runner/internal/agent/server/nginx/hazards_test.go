package nginx

import (
	"strings"
	"testing"
	"time"

	"github.com/pqlab/pqlab/results"
	"github.com/pqlab/pqlab/runner/internal/agent/heldconn"
	"github.com/pqlab/pqlab/scenarios"
)

func TestAutoLetsTheBinaryGoBackAlone(t *testing.T) {
	arms := studyArms(t)
	arm := arms["B"]
	arm.Groups, arm.RawGroups = nil, "auto"
	arms["B"] = arm
	r := startRig(t, newSpec(t, arms, "A"))
	r.do(swapTo("B", "B"), onB(scenarios.OK, "USR2 WINCH QUIT"))
	r.do(swapTo("A", "B"), want{outcome: scenarios.OK, signals: "USR2 WINCH QUIT", build: "ossl30", config: "B", group: classical})
}

func TestAnArmOfTLS12AloneIsSeenToServe(t *testing.T) {
	arms := studyArms(t)
	arm := arms["A"]
	arm.Protocols = []string{scenarios.TLS12}
	arms["A"] = arm
	spec := newSpec(t, arms, "A")
	startRig(t, spec).do(reloadWith("A"), onA(scenarios.OK, "HUP"))
	client, err := heldconn.NewClient(spec.Address, scenarios.Client{})
	must(t, err)
	if _, err := client.Gather(t.Context(), 3, scenarios.StageIdle); err == nil || !strings.Contains(err.Error(), scenarios.TLS13) {
		t.Errorf("occupying it gave %v", err)
	}
}

func (r *rig) hold(n int, stage string) *heldconn.Crowd {
	r.t.Helper()
	client, err := heldconn.NewClient(r.Spec.Address, scenarios.Client{})
	must(r.t, err)
	crowd, err := client.Gather(r.t.Context(), n, stage)
	must(r.t, err)
	r.t.Cleanup(func() { crowd.End(results.EndOutlasted) })
	return crowd
}

func TestHeldConnectionsKeepTheOldMasterAndBlockBothRollbacks(t *testing.T) {
	arms := studyArms(t)
	arm := arms["A"]
	arm.ShutdownTimeout = time.Millisecond
	arms["A"] = arm
	r := startRig(t, newSpec(t, arms, "A"))
	idle, body := r.hold(3, scenarios.StageIdle), r.hold(3, scenarios.StageBody)
	request, handshake := r.hold(3, scenarios.StageRequest), r.hold(3, scenarios.StageHandshake)
	swap := swapTo("B", "B")
	swap.Linger = true
	r.do(swap, onB(scenarios.OK, "USR2 WINCH QUIT"))
	r.eventually("nginx to cut what it can", func() bool { return idle.Open()+body.Open() == 0 })
	r.do(scenarios.Step{Kind: scenarios.Rollback}, onB(scenarios.Refused, "HUP", "is quitting"))
	r.do(swapTo("A", "A"), onB(scenarios.Refused, "USR2", "signal is ignored"))
	for _, crowd := range []*heldconn.Crowd{request, handshake} {
		for _, e := range crowd.End(results.EndReleased) {
			if e.How != results.EndReleased {
				t.Errorf("the timeout ended a connection that had no request yet: %+v", e)
			}
		}
	}
	r.eventually("the old master to exit", func() bool { return r.Usage(false).Masters == 1 })
	r.do(swapTo("A", "A"), onA(scenarios.OK, "USR2 WINCH QUIT"))
	r.assertNoFaults()
}
