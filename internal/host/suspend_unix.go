//go:build linux || darwin

package host

import (
	"time"

	"golang.org/x/sys/unix"
)

// Suspended returns how long the host has slept since it booted. Go's monotonic clock leaves that out.
// A pause during the call can make the result too small, but never too large.
func Suspended() time.Duration {
	var awake, total unix.Timespec
	if unix.ClockGettime(totalClock, &total) != nil || unix.ClockGettime(awakeClock, &awake) != nil {
		return 0
	}
	return time.Duration(max(total.Nano()-awake.Nano(), 0))
}
