package host

import (
	"errors"
	"syscall"
	"time"
)

// Sleep blocks the thread for d. Go's timers round up to a millisecond on Linux, which
// makes a saturated worker miss ticks.
func Sleep(d time.Duration) {
	left := syscall.NsecToTimespec(int64(d))
	for {
		if err := syscall.Nanosleep(&left, &left); !errors.Is(err, syscall.EINTR) {
			return
		}
	}
}
