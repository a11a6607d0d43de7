package catalog

import "strings"

// LacksGroupSyntax names a piece of a list of groups that a release or series is known not
// to understand, and the first version that does. Both are empty if there is none.
//
// Such a library refuses the list, or worse: one that knows only ? takes "?A/B" for the
// name of one unknown group, and serves neither.
func (l Library) LacksGroupSyntax(version, list string) (syntax, since string) {
	lacks := func(since string) bool {
		return since != "" && isVersion(version) && CompareVersions(version, since) < 0
	}
	if lacks(l.tuplesSince) {
		if strings.Contains(list, "/") {
			return "/", l.tuplesSince
		}
		for entry := range strings.SplitSeq(list, ":") {
			switch name := strings.TrimLeft(entry, "? "); {
			case strings.HasPrefix(name, "*"), strings.HasPrefix(name, "-"):
				return name[:1], l.tuplesSince
			case strings.EqualFold(name, "DEFAULT"):
				return "DEFAULT", l.tuplesSince
			}
		}
	}
	if lacks(l.optionalSince) && strings.Contains(list, "?") {
		return "?", l.optionalSince
	}
	return "", ""
}
