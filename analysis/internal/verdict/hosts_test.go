package verdict

import (
	"testing"

	"github.com/pqlab/pqlab/analysis/internal/measure"
)

func TestStealWarnsBeforeItReachesTheLimit(t *testing.T) {
	for _, c := range []struct {
		steal, limit        float64
		warnings, obstacles int
	}{{9, 50, 0, 0}, {11, 50, 1, 0}, {11, 10, 0, 1}, {51, 50, 0, 1}} {
		j := judge{run: &measure.Run{}}
		j.run.Plan.Limits.StealPct = c.limit
		j.host("the target", &measure.Counters{Steal: &c.steal})
		if len(j.warnings) != c.warnings || len(j.obstacles) != c.obstacles {
			t.Errorf("%+v: warnings %q, doubts %q", c, j.warnings, j.obstacles)
		}
	}
}
