package nginxconf

import (
	"cmp"
	"regexp"
	"strconv"
	"time"
)

// maxDuration is the most that a matrix takes, and as good as for ever.
const maxDuration = 7 * 24 * time.Hour

var timePart = regexp.MustCompile(`(\d{1,7})\s*(ms|[smhdwMy]|)`)

// Duration reads nginx's notation for times, up to a week.
func Duration(text string) (total time.Duration) {
	const day = 24 * time.Hour
	units := map[string]time.Duration{"ms": time.Millisecond, "": time.Second, "s": time.Second, "m": time.Minute, "h": time.Hour, "d": day}
	for _, part := range timePart.FindAllStringSubmatch(text, -1) {
		n, _ := strconv.Atoi(part[1])
		unit := cmp.Or(units[part[2]], maxDuration)
		n = min(n, int(maxDuration/unit))
		total = min(total+time.Duration(n)*unit, maxDuration)
	}
	return total
}
