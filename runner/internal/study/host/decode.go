package host

import (
	"encoding/json"
	"regexp"
	"strconv"

	"github.com/pqlab/pqlab/runner/internal/labs/remote"
)

// escape matches an escape in a JSON string, or a character beyond printable ASCII.
var escape = regexp.MustCompile(`\\u[0-9a-fA-F]{4}|\\.|[^\x00-\x7e]`)

// decode reads JSON from a host. Its strings go on to the terminal and into
// reports, so every one of them is made printable.
func decode[T any](data []byte, value *T) error {
	return json.Unmarshal(escape.ReplaceAllFunc(data, func(written []byte) []byte {
		meant, err := strconv.Unquote(`"` + string(written) + `"`)
		if err != nil || remote.Printable(meant) == meant {
			return written
		}
		return []byte(remote.Printable(meant))
	}), value)
}
