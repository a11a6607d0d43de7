package linkemu

import (
	"testing"

	"github.com/pqlab/pqlab/scenarios"
)

func TestLossHasTheRateAskedForAndSparesTheFirstConnection(t *testing.T) {
	t.Parallel()
	const connections, packets = 2000, 10
	lost := 0
	for number := range 1 + connections {
		f := Flow{link: scenarios.Link{LossPct: 5, Seed: 3}, number: number}
		for i := range packets {
			if _, dropped := f.send(side(i%2), segment{payload: 1}); dropped {
				lost++
			}
		}
		if number == Lossless && lost > 0 {
			t.Error("the spared connection lost a packet")
		}
	}
	if lost < 900 || lost > 1100 {
		t.Errorf("5%% of %d packets came to %d", connections*packets, lost)
	}
}

func TestAWaitIsARoundTripAndARepeatIsNoSegment(t *testing.T) {
	t.Parallel()
	var f Flow
	// A burst is sent whole before any of it arrives.
	burst := func(from side, segments ...segment) {
		var depth int
		for _, s := range segments {
			depth, _ = f.send(from, s)
		}
		f.arrive(from.other(), depth, 0)
	}
	burst(client, segment{syn: true, seq: 1<<32 - 5})
	burst(server, segment{syn: true, seq: 99})
	burst(client, segment{seq: 1<<32 - 4, payload: 10}, segment{seq: 6, payload: 10})
	burst(server, segment{seq: 100, payload: 50}, segment{seq: 150, payload: 50})
	burst(client, segment{seq: 16})
	burst(server, segment{seq: 150, payload: 50}, segment{seq: 200, payload: 50})
	if p := f.Packets(20, 20, 100); p.RoundTrips != 1 || p.HelloSegments != 2 || p.Server.Segments != 2 {
		t.Errorf("to byte 100: %+v", p)
	}
	if p := f.Packets(20, 20, 150); p.RoundTrips != 2 || p.Server.Segments != 3 || p.Server.AllSegments != 4 || p.Server.AllBytes != 200 {
		t.Errorf("to byte 150: %+v", p)
	}
}
