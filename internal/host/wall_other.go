//go:build !linux || !amd64

package host

import "time"

// HasWallClock reports whether [WallClock] is quicker than time.Now.
const HasWallClock = false

// WallClock returns the time in Unix nanoseconds.
func WallClock() int64 { return time.Now().UnixNano() }
