//go:build !linux

package guid

import "time"

// sleepPrecisely sleeps for d, as closely as the platform's timers allow.
func sleepPrecisely(d time.Duration) { systemClock.Sleep(d) }
