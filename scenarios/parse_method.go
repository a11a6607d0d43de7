package scenarios

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// usualKeepalive is what "keepalive: true" means.
const usualKeepalive = 100

func methodKeys() []string { return []string{"client", "trim", "window", "expect", "limits"} }

func expectKeys() []string { return []string{"errors", "group", "stall", "p99"} }

func defaultMethod() Method {
	return Method{
		Client: Client{Driver: DriverGo, Timeout: 5 * time.Second},
		Window: 3 * time.Second,
		Expect: Expect{Errors: ErrorsNone},
		Limits: Limits{LateP50: 2 * time.Millisecond, LateP99: 100 * time.Millisecond, ClientBusyPct: 90, ServerBusyPct: 90, StealPct: 50},
	}
}

// method overrides base with the keys that are given, however deep they lie.
func (p *parser) method(f map[string]*node, base Method) Method {
	trim := f["trim"].Fields("start", "end")
	limits := f["limits"].Fields("late_p50", "late_p99", "client_busy", "server_busy", "steal")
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
			StealPct:      limits["steal"].Percent(base.Limits.StealPct),
		},
	}
}

func parseClient(n *node, c Client) Client {
	f := n.Fields("driver", "groups", "shares", "resume", "keepalive", "timeout")
	c.Driver = f["driver"].Choice(c.Driver, DriverGo, DriverLean)
	c.Resume = f["resume"].Bool(c.Resume)
	c.Timeout = f["timeout"].Duration(c.Timeout, time.Millisecond, maxTimeout)
	if groups := f["groups"]; spells(groups, autoGroups) {
		c.Groups = nil
	} else if groups != nil {
		c.Groups = distinct(groups, func(item *node) string { return offerable(item, c.Driver, parseGroup(item)) })
	} else if f["driver"] != nil {
		for _, inherited := range c.Groups {
			offerable(f["driver"], c.Driver, inherited)
		}
	}
	c.Shares = parseShares(f, c)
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

// offerable returns the group, and fails at n if the driver cannot offer it.
func offerable(n *node, driver, name string) string {
	var offered []string
	for _, g := range knownGroups() {
		if g.inGo || g.leanOnly && driver == DriverLean {
			offered = append(offered, g.name)
		}
	}
	switch g, _ := findGroup(name); {
	case slices.Contains(offered, name):
	case g.leanOnly:
		n.Failf("the %s driver cannot offer %s (use driver: lean)", driver, name)
	default:
		n.Failf("the %s driver cannot offer %s (%s)", driver, name, hint("", offered))
	}
	return name
}

// parseShares reads the shares of a client whose driver and groups are settled.
func parseShares(f map[string]*node, c Client) []string {
	switch n := f["shares"]; {
	case spells(n, autoGroups), n == nil && c.Driver != DriverLean:
		return nil
	case c.Driver != DriverLean:
		n.Failf("the %s driver chooses its own key shares (use driver: lean, or remove shares)", c.Driver)
	case spells(n, "none"), n.IsEmptyList():
		return []string{}
	case n != nil:
		c.Shares = distinct(n, func(item *node) string { return offerable(item, c.Driver, parseGroup(item)) })
	}
	at := cmp.Or(f["shares"], f["groups"])
	for _, share := range c.Shares {
		if g, _ := findGroup(share); at != nil && !slices.Contains(c.Groups, share) && (c.Groups != nil || g.leanOnly) {
			at.Failf("a key share for %s is sent but the group is not offered (list it in client.groups, or change client.shares)", share)
		}
	}
	return c.Shares
}

// bound reads a time that "any" lifts.
func bound(n *node, inherited time.Duration) time.Duration {
	if spells(n, "any") {
		return 0
	}
	return n.Duration(inherited, time.Microsecond, maxLength)
}

func (p *parser) expect(n *node, e Expect) Expect {
	f := n.Fields(expectKeys()...)
	e.Stall, e.P99 = bound(f["stall"], e.Stall), bound(f["p99"], e.P99)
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
