package host_test

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/snowguid/snowguid/internal/host"
)

// BenchmarkClock is the least that a call with true time can cost: a reading, and an atomic add.
func BenchmarkClock(b *testing.B) {
	var count atomic.Int64
	b.Run("source=monotonic", func(b *testing.B) {
		for began := time.Now(); b.Loop(); count.Add(1) {
			time.Since(began)
		}
	})
	if cycles := host.CycleCounter(); cycles != nil {
		b.Run("source=cycles", func(b *testing.B) {
			for ; b.Loop(); count.Add(1) {
				cycles()
			}
		})
	}
}
