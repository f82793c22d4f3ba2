package host

import "golang.org/x/sys/unix"

const awakeClock, totalClock = unix.CLOCK_UPTIME_RAW, unix.CLOCK_MONOTONIC_RAW
