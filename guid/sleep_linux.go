package guid

import (
	"errors"
	"syscall"
	"time"
)

// sleepPrecisely blocks the thread for d. Go's timers round up to a millisecond on Linux, which
// makes a saturated worker miss ticks.
func sleepPrecisely(d time.Duration) {
	left := syscall.NsecToTimespec(int64(d))
	for {
		if err := syscall.Nanosleep(&left, &left); !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}
