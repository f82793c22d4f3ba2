//go:build !linux

package host

import "time"

// Sleep sleeps for d, as closely as the platform's timers allow.
func Sleep(d time.Duration) { time.Sleep(d) }
