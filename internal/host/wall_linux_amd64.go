package host

import "syscall"

// HasWallClock reports whether [WallClock] is quicker than time.Now. That reads the monotonic clock
// too, which doubles its cost. Only here can Go read the wall clock alone with no system call.
const HasWallClock = true

// WallClock returns the time in Unix nanoseconds, rounded down to a microsecond.
// Unlike time.Now, it gives the host's time inside a testing/synctest bubble too.
func WallClock() int64 {
	var now syscall.Timeval
	_ = syscall.Gettimeofday(&now) // it fails only for a bad address
	return now.Nano()
}
