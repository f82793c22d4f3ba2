//go:build !purego

package host

import (
	"os"
	"sync"
)

// CycleCounter returns a function that reads the processor's cycle counter, or nil if there is none
// that runs steadily: at one rate in every power state, and so evenly across the cores that the
// kernel keeps its own time by it.
var CycleCounter = sync.OnceValue(func() func() uint64 {
	const highestLeaf, powerLeaf, invariant = 0x8000_0000, 0x8000_0007, 1 << 8
	highest, _ := cpuid(highestLeaf)
	_, power := cpuid(powerLeaf)
	source, err := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	if highest < powerLeaf || power&invariant == 0 || err != nil || string(source) != "tsc\n" {
		return nil
	}
	return rdtsc
})

func rdtsc() uint64

func cpuid(leaf uint32) (eax, edx uint32)
