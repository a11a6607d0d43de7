package nginxconf

import (
	"index/suffixarray"
	"path"
	"regexp"
	"slices"
	"strings"
)

// nameIndex finds a dump's files by pattern without trying every name, since
// each of thousands of sites may have a pattern of its own.
type nameIndex struct {
	// names is sorted. starts has the offset of each in text.
	names  []string
	starts []int
	text   *suffixarray.Index
}

func newNameIndex(names []string) *nameIndex {
	x := &nameIndex{names: names}
	var text []byte
	for _, name := range names {
		x.starts, text = append(x.starts, len(text)), append(append(text, name...), '\n')
	}
	x.text = suffixarray.New(text)
	return x
}

var wildcard = regexp.MustCompile(`\[[^\]]*\]|[*?]`)

// glob gives the names that match, in order, and how many it tried.
func (x *nameIndex) glob(pattern string) (names []string, tried int) {
	offsets := x.rarest(wildcard.Split(pattern+"\n", -1))
	slices.Sort(offsets)
	pattern, last := strings.ReplaceAll(pattern, "[!", "[^"), -1
	for _, offset := range offsets {
		next, _ := slices.BinarySearch(x.starts, offset+1)
		if i := next - 1; i != last {
			if matches, _ := path.Match(pattern, x.names[i]); matches {
				names = append(names, x.names[i])
			}
			last = i
		}
	}
	return names, len(offsets)
}

// rarest gives the offsets of one of the parts that occurs least, or nearly so. The last part is not empty.
func (x *nameIndex) rarest(parts []string) []int {
	for most := 8; ; most *= 4 {
		for _, part := range parts {
			if offsets := x.text.Lookup([]byte(part), most); part != "" && len(offsets) < most {
				return offsets
			}
		}
	}
}
