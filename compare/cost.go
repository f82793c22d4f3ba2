package compare

import (
	"errors"
	"runtime"
	"time"
)

// Cost is what one operation took, on average. CPU is that of the whole process.
type Cost struct {
	WallNS, CPUNS, Allocs float64
}

// Measure does w n times.
func (w Work) Measure(n int) (Cost, error) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	cpuBefore, beforeErr := cpuTime()
	began := time.Now()
	err := w(n)
	wall := time.Since(began)
	cpuAfter, afterErr := cpuTime()
	runtime.ReadMemStats(&after)
	ops := float64(n)
	return Cost{float64(wall) / ops, float64(cpuAfter-cpuBefore) / ops, float64(after.Mallocs-before.Mallocs) / ops},
		errors.Join(err, beforeErr, afterErr)
}
