//go:build linux || darwin

package host

import (
	"time"

	"golang.org/x/sys/unix"
)

// Suspended returns how long the host has slept since it booted. Go's monotonic clock leaves that out.
func Suspended() time.Duration {
	var awake, total unix.Timespec
	if unix.ClockGettime(awakeClock, &awake) != nil || unix.ClockGettime(totalClock, &total) != nil {
		return 0
	}
	return time.Duration(total.Nano() - awake.Nano())
}
