package load

import (
	"fmt"
	"time"

	"golang.org/x/sys/unix"
)

// cpuMeter divides the CPU time of the whole process into consecutive spans.
type cpuMeter struct {
	// marks has the running total at each boundary.
	marks []time.Duration
}

// mark ends one span and begins the next.
func (m *cpuMeter) mark() error {
	var total unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_PROCESS_CPUTIME_ID, &total); err != nil {
		return fmt.Errorf("read the process's CPU time: %w", err)
	}
	m.marks = append(m.marks, time.Duration(total.Nano()))
	return nil
}

func (m *cpuMeter) spans() []time.Duration {
	var spans []time.Duration
	for i := 1; i < len(m.marks); i++ {
		spans = append(spans, m.marks[i]-m.marks[i-1])
	}
	return spans
}
