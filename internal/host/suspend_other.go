//go:build !linux && !darwin

package host

import "time"

// Suspended returns 0. On Windows that is right, because Go's monotonic clock runs on through sleep.
func Suspended() time.Duration { return 0 }
