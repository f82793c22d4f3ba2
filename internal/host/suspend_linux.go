package host

import "golang.org/x/sys/unix"

const awakeClock, totalClock = unix.CLOCK_MONOTONIC, unix.CLOCK_BOOTTIME
