package render

import (
	"github.com/pqlab/pqlab/analysis/internal/measure"
	"github.com/pqlab/pqlab/analysis/internal/summary"
	"github.com/pqlab/pqlab/analysis/internal/table"
)

func countersTable(s *summary.Summary) table.Table {
	type host struct {
		*measure.Counters
		id, name string
	}
	var hosts []host
	for _, rows := range summary.GroupByID(s.Runs) {
		r := rows[0]
		for _, h := range []host{{r.TargetCounters, r.ID, "target"}, {r.LoadCounters, r.ID, "load"}} {
			if h.Counters != nil {
				hosts = append(hosts, h)
			}
		}
	}
	return table.Fill(table.Table{
		Name: "counters", Title: "Host counters",
		Note: "Overflows and retransmits are those of the whole host during the run. Allowances count packets that AWS queued or dropped.",
	}, hosts,
		table.Of("run", "run", func(h host) table.Cell { return table.Text(h.id) }),
		table.Of("host", "host", func(h host) table.Cell { return table.Text(h.name) }),
		table.Of("steal_pct", "steal %", func(h host) table.Cell { return table.Formatted("%.1f", h.Steal) }),
		table.Of("listen_overflows", "listen overflows", func(h host) table.Cell { return table.Rounded(new(float64(h.ListenOverflows))) }),
		table.Of("retransmits", "retransmits", func(h host) table.Cell { return table.Rounded(new(float64(h.Retransmits))) }),
		table.Of("allowances_exceeded", "over ENA allowances", func(h host) table.Cell {
			if len(h.Allowances) == 0 {
				return table.Rounded(nil)
			}
			var packets float64
			for _, n := range h.Allowances {
				packets += float64(n)
			}
			return table.Rounded(&packets)
		}),
	)
}
