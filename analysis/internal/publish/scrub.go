package publish

import (
	"cmp"
	"net/netip"
	"path"
	"regexp"
	"slices"
	"strings"
)

// What stands in for private text.
const (
	anAddress = "ADDRESS"
	aHost     = "HOST"
	aName     = "NAME"
	aPath     = "PATH"
	aURL      = "URL"
)

var (
	urls       = regexp.MustCompile(`\b[a-z][a-z0-9+]*://[^\s"'<>]*[^\s"'<>.,:;)]`)
	logins     = regexp.MustCompile(`\b([\w.+-]+)@([A-Za-z0-9][\w.-]*\w|\[[\w:.%]+\])`)
	homes      = regexp.MustCompile(`(?:/(?:home|Users)/([\w.@-]+)|/([\w.@-]+)/(?:\.cache/pqlab|pqlab/(?:target|load))\b)`)
	quoted     = regexp.MustCompile(`"[/~][^"\n]*"|'[/~][^'\n]*'`)
	paths      = regexp.MustCompile("(^|[\\s\"'`‘=(\\[<>,:;]|-[ILB])([/~][^\\s\"'`’()\\[\\]<>,:;]+)")
	systemPath = regexp.MustCompile(`^(/(usr/(s?bin|lib\w*|include|share|local/(s?bin|lib\w*|include|ssl))|s?bin|lib\w*|etc|proc|sys|dev|opt/pqlab)(/|$)|/(check)?$)`)
	ipv4       = regexp.MustCompile(`\d{1,3}(\.\d{1,3}){3}`)
	ipv6       = regexp.MustCompile(`[\w.]*:[\w.]*:[\w:.%]*`)
	hostNames  = regexp.MustCompile(`(?i)\b(ip|ec2)(-\d{1,3}){4}(\.[\w-]+)*|` +
		`\b([a-z0-9-]+\.)+(com|net|org|edu|gov|io|dev|cloud|internal|local|localdomain|lan|corp|home|example|test)(\.[a-z]{2})?\b`)
	namedHosts = regexp.MustCompile(`\b(lookup |resolve host:? |dial tcp |host: "|server: )[\w.-]*\w`)
)

// scrubber takes private text out by its shape, and by the names it has learnt.
type scrubber struct {
	names []string
}

// mostNames bounds the time that scrubbing a line takes. A study gives away a handful.
const mostNames = 1000

// learn adds names that have no shape to know them by. Longer ones go first. It
// stops at one more than mostNames.
func (s *scrubber) learn(names ...string) {
	for _, name := range names {
		i, known := slices.BinarySearchFunc(s.names, name, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
		if len(name) > 1 && !known && len(s.names) <= mostNames && !slices.Contains([]string{anAddress, aHost, aName, aPath, aURL}, name) {
			s.names = slices.Insert(s.names, i, strings.Clone(name))
		}
	}
}

// learnHost adds a host's name, with and without its domain.
func (s *scrubber) learnHost(host string) {
	if _, err := netip.ParseAddr(strings.Trim(host, "[]")); err != nil {
		short, _, _ := strings.Cut(host, ".")
		s.learn(host, short)
	}
}

// study learns the users and hosts that text gives away, and returns it as it is.
func (s *scrubber) study(text string) string {
	if strings.Contains(text, "/") {
		for _, m := range homes.FindAllStringSubmatch(text, -1) {
			s.learn(m[1:]...)
		}
	}
	if strings.Contains(text, "@") {
		for _, m := range logins.FindAllStringSubmatch(text, -1) {
			s.learn(m[1])
			s.learnHost(m[2])
		}
	}
	return text
}

// text scrubs prose and logs.
func (s *scrubber) text(text string) string {
	for _, name := range s.names {
		// A home folder may have a space in it, which would end a path early.
		if strings.HasPrefix(name, "/") {
			text = replaceWord(text, name, "~")
		}
	}
	text = byShape(text)
	for _, name := range s.names {
		text = replaceWord(text, name, aName)
	}
	return text
}

// byShape scrubs what can be known without names. It leaves a record's own words alone.
func byShape(text string) string {
	if strings.Contains(text, "://") {
		text = urls.ReplaceAllString(text, aURL)
	}
	if strings.ContainsAny(text, "/~") {
		text = quoted.ReplaceAllStringFunc(text, func(m string) string { return m[:1] + publicPath(m[1:len(m)-1]) + m[:1] })
		text = paths.ReplaceAllStringFunc(text, func(m string) string {
			parts := paths.FindStringSubmatch(m)
			return parts[1] + publicPath(parts[2])
		})
		text = homes.ReplaceAllString(text, "/"+aPath)
	}
	if strings.Contains(text, "@") {
		text = logins.ReplaceAllString(text, aName+"@"+aHost)
	}
	if strings.Count(text, ":") > 1 {
		text = ipv6.ReplaceAllStringFunc(text, withoutIPv6)
	}
	// A line of an access log ends in a lone dot.
	if strings.Contains(strings.TrimSuffix(text, " .\n"), ".") || strings.Contains(text, "ip-") || strings.Contains(text, "ec2-") {
		text = hostNames.ReplaceAllString(ipv4.ReplaceAllString(text, anAddress), aHost)
	}
	if strings.Contains(text, ":") {
		text = namedHosts.ReplaceAllString(text, "${1}"+aHost)
	}
	return text
}

// publicPath keeps a path that every machine has, and of another only the name of its file.
func publicPath(p string) string {
	if systemPath.MatchString(path.Clean(p)) && !homes.MatchString(p) {
		return p
	}
	if base := path.Base(p); strings.Contains(p, "/") && path.Ext(base) != "" && !isHome(p) {
		return aPath + "/" + base
	}
	return aPath
}

func isHome(p string) bool {
	parent := path.Base(path.Dir(path.Clean(p)))
	return parent == "home" || parent == "Users"
}

// withoutIPv6 allows for a label before the address, and a port or punctuation after it.
func withoutIPv6(word string) string {
	bare := strings.TrimRight(word, ":.")
	for _, to := range []int{len(bare), len(word), strings.LastIndex(bare, ":")} {
		for _, from := range []int{0, strings.Index(word, ":") + 1} {
			if from >= to {
				continue
			}
			if a, err := netip.ParseAddr(word[from:to]); err == nil && !a.IsUnspecified() {
				return word[:from] + anAddress + word[to:]
			}
		}
	}
	return word
}

// replaceWord replaces word wherever no letter or digit adjoins it.
func replaceWord(text, word, with string) string {
	inWord := func(i int) bool {
		return i >= 0 && i < len(text) && (text[i]-'0' <= 9 || (text[i]|0x20)-'a' <= 'z'-'a')
	}
	var edited strings.Builder
	for from, copied := 0, 0; ; {
		i := strings.Index(text[from:], word)
		switch {
		case i < 0 && copied == 0:
			return text
		case i < 0:
			return edited.String() + text[copied:]
		}
		if i += from; inWord(i-1) || inWord(i+len(word)) {
			from = i + 1
			continue
		}
		edited.WriteString(text[copied:i] + with)
		from, copied = i+len(word), i+len(word)
	}
}
