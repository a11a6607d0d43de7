package site

import (
	"crypto/sha256"
	"encoding/hex"
	"net/netip"
	"net/url"
	"regexp"
	"regexp/syntax"
	"strings"
)

// filler is what stands where a pattern takes anything.
const filler = "pqlab"

var hostName = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)

// sendable reports whether a client can send a name as SNI.
func sendable(name string) bool {
	_, err := netip.ParseAddr(name)
	return err != nil && len(name) <= 253 && hostName.MatchString(name) && strings.Trim(name, "_-") != ""
}

// namesFor gives names that a plain name or a wildcard matches. As in nginx, .example.test stands for two.
func namesFor(pattern string) []string {
	switch pattern = strings.ToLower(pattern); {
	case strings.HasPrefix(pattern, "*."):
		return []string{filler + pattern[1:]}
	case strings.HasPrefix(pattern, "."):
		return []string{pattern[1:], filler + pattern}
	case strings.HasSuffix(pattern, ".*"):
		return []string{strings.TrimSuffix(pattern, "*") + "test"}
	}
	return []string{pattern}
}

// lookAround is a simple assertion of PCRE's, which Go lacks. Filler seldom meets a negative one.
var lookAround = regexp.MustCompile(`\(\?<?!(?:[^()]|\([^()]*\))*\)`)

// matching makes up a text that a regular expression matches. Shape may turn it into a
// name or a path. The result is empty if none was found.
func matching(pattern string, shape func(string) string) string {
	pattern = lookAround.ReplaceAllString(pattern, "")
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return ""
	}
	compiled, err := regexp.Compile(pattern)
	if text := shape(example(tree)); err == nil && compiled.MatchString(text) {
		return text
	}
	return ""
}

func example(re *syntax.Regexp) string {
	switch re.Op {
	case syntax.OpLiteral:
		if re.Flags&syntax.FoldCase != 0 {
			return strings.ToLower(string(re.Rune))
		}
		return string(re.Rune)
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return "x"
	case syntax.OpCharClass:
		for _, r := range "xabcdefghijklmnopqrstuvwyz1234567890-_./" {
			for i := 0; i < len(re.Rune); i += 2 {
				if re.Rune[i] <= r && r <= re.Rune[i+1] {
					return string(r)
				}
			}
		}
		return string(re.Rune[:min(len(re.Rune), 1)])
	case syntax.OpCapture, syntax.OpAlternate, syntax.OpPlus, syntax.OpStar:
		return example(re.Sub[0])
	case syntax.OpRepeat:
		return strings.Repeat(example(re.Sub[0]), re.Min)
	case syntax.OpConcat:
		var text strings.Builder
		for _, part := range re.Sub {
			text.WriteString(example(part))
		}
		return text.String()
	}
	return ""
}

// nameMatching is empty if no name was found that a client can send.
func nameMatching(pattern string) string {
	name := matching("(?i)"+pattern, func(name string) string {
		if strings.HasPrefix(name, ".") || name == "" {
			name = filler + name
		}
		if strings.HasSuffix(name, ".") {
			name += "test"
		}
		return name
	})
	if !sendable(name) {
		return ""
	}
	return name
}

// pathMatching is empty if no path was found.
func pathMatching(pattern string) string {
	return matching(pattern, func(path string) string {
		if strings.HasPrefix(path, "/") {
			return path
		}
		return "/" + filler + path
	})
}

func escapePath(path string) string { return (&url.URL{Path: path}).EscapedPath() }

// digest stands for some settings without showing them.
func digest(words []string) string {
	sum := sha256.Sum256([]byte(strings.Join(words, "\x00")))
	return hex.EncodeToString(sum[:6])
}
