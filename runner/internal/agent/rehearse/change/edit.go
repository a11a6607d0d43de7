package change

import (
	"fmt"
	"slices"
	"strings"
)

// commands gives the script's lines that stage the edited file. Any line that the file
// has already is named by its number, so that no config beyond the patch is in the script.
// A diff would not promise that: it gives up on a file with very many edits.
func (e Edit) commands() []string {
	before, after := slices.Collect(strings.Lines(string(e.Before))), slices.Collect(strings.Lines(string(e.After)))
	places := map[string][]int{}
	for i, line := range before {
		places[line] = append(places[line], i)
	}
	commands := []string{"rewrite " + literal(e.Path)}
	for next := 0; len(after) > 0; {
		start, length := 0, 0
		for _, place := range places[after[0]] {
			if n := commonLines(before[place:], after); n > length || n == length && start < next {
				start, length = place, n
			}
		}
		if length > 0 {
			commands = append(commands, fmt.Sprintf("  keep_lines %d %d", start+1, start+length))
			next, after = start+length, after[length:]
			continue
		}
		text, whole := strings.CutSuffix(after[0], "\n")
		if text = escape(text); !whole {
			text += `\c` // printf stops here, before the newline
		}
		commands, after = append(commands, "  add_line "+literal(text)), after[1:]
	}
	return commands
}

func commonLines(a, b []string) (n int) {
	for n < len(a) && n < len(b) && a[n] == b[n] {
		n++
	}
	return n
}
