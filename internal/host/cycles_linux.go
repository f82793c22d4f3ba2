//go:build !purego && (amd64 || arm64)

package host

import (
	"os"
	"sync"
)

// CycleCounter returns a function that reads the processor's cycle counter, or nil if there is none
// that runs steadily: at one rate in every power state, and so evenly across the cores that the
// kernel would keep its own time by it. It counts at 1 GHz or more, in steps of at most 2 µs.
var CycleCounter = sync.OnceValue(func() func() uint64 {
	const dir = "/sys/devices/system/clocksource/clocksource0/"
	current, _ := os.ReadFile(dir + "current_clocksource") // no rule accepts an empty name
	available, _ := os.ReadFile(dir + "available_clocksource")
	return steadyCounter(clockSources{string(current), string(available)})
})
