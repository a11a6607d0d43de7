package scenarios

import (
	"maps"
	"time"
)

// usualKeepalive is what "keepalive: true" means.
const usualKeepalive = 100

func methodKeys() []string { return []string{"client", "trim", "window", "expect", "limits"} }

func defaultMethod() Method {
	return Method{
		Client: Client{Driver: DriverGo, Timeout: 5 * time.Second},
		Window: 3 * time.Second,
		Expect: Expect{Errors: ErrorsNone},
		Limits: Limits{LateP50: 2 * time.Millisecond, LateP99: 100 * time.Millisecond, ClientBusyPct: 90, ServerBusyPct: 90},
	}
}

// method overrides base with the keys that are given, however deep they lie.
func (p *parser) method(f map[string]*node, base Method) Method {
	trim := f["trim"].Fields("start", "end")
	limits := f["limits"].Fields("late_p50", "late_p99", "client_busy", "server_busy")
	return Method{
		Client: parseClient(f["client"], base.Client),
		Trim: Trim{
			Start: trim["start"].Duration(base.Trim.Start, 0, maxLength),
			End:   trim["end"].Duration(base.Trim.End, 0, maxLength),
		},
		Window: f["window"].Duration(base.Window, time.Millisecond, maxLength),
		Expect: p.expect(f["expect"], base.Expect),
		Limits: Limits{
			LateP50:       limits["late_p50"].Duration(base.Limits.LateP50, time.Microsecond, maxLength),
			LateP99:       limits["late_p99"].Duration(base.Limits.LateP99, time.Microsecond, maxLength),
			ClientBusyPct: limits["client_busy"].Percent(base.Limits.ClientBusyPct),
			ServerBusyPct: limits["server_busy"].Percent(base.Limits.ServerBusyPct),
		},
	}
}

func parseClient(n *node, c Client) Client {
	f := n.Fields("driver", "groups", "resume", "keepalive", "timeout")
	if spells(f["driver"], "lean") {
		f["driver"].Failf("the lean driver is not supported (use driver: go)")
	}
	c.Driver = f["driver"].Choice(c.Driver, DriverGo)
	c.Resume = f["resume"].Bool(c.Resume)
	c.Timeout = f["timeout"].Duration(c.Timeout, time.Millisecond, maxTimeout)
	if groups := f["groups"]; spells(groups, autoGroups) {
		c.Groups = nil
	} else if groups != nil {
		c.Groups = distinct(groups, clientGroup)
	}
	switch keepalive := f["keepalive"]; {
	case spells(keepalive, "true", "yes", "on"):
		c.Keepalive = usualKeepalive
	case spells(keepalive, "false", "no", "off"):
		c.Keepalive = 0
	default:
		if c.Keepalive = int(keepalive.Int(int64(c.Keepalive), 0, maxKeepalive)); c.Keepalive == 1 {
			c.Keepalive = 0
		}
	}
	return c
}

func clientGroup(n *node) string {
	name := parseGroup(n)
	if g, ok := findGroup(name); ok && !g.inGo {
		var offered []string
		for _, g := range knownGroups() {
			if g.inGo {
				offered = append(offered, g.name)
			}
		}
		n.Failf("the go driver cannot offer %s (%s)", name, hint("", offered))
	}
	return name
}

func (p *parser) expect(n *node, e Expect) Expect {
	f := n.Fields("errors", "group")
	if spells(f["errors"], "0") {
		e.Errors = ErrorsNone
	} else {
		e.Errors = f["errors"].Choice(e.Errors, ErrorsNone, ErrorsSome)
	}
	switch group := f["group"]; {
	case group == nil:
		e.GroupByArm = maps.Clone(e.GroupByArm)
	case spells(group, "any"):
		e.Group, e.GroupByArm = "", nil
	case group.IsMap():
		e.Group, e.GroupByArm = "", map[string]string{}
		for arm, name := range group.Entries() {
			e.GroupByArm[p.arms.use(arm)] = parseGroup(name)
		}
		if len(e.GroupByArm) == 0 {
			group.Failf("no group is expected of any arm (name some, or write group: any)")
		}
	default:
		e.Group, e.GroupByArm = parseGroup(group), nil
	}
	return e
}
