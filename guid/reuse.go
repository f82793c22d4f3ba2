package guid

import (
	"sync/atomic"
	"time"
)

const (
	// reuseCycles is how long a reading of the clock is reused: 3 µs on a counter of 2.6 GHz.
	reuseCycles = 8000
	// reuseMargin is the end of a tick, in which no reading is reused. It is reuseCycles at 250 MHz,
	// a quarter of the least speed that host.CycleCounter has, and 1 µs for a reading that was rounded down.
	reuseMargin = 33 * time.Microsecond
)

// A reuse lets calls skip the clock, which is most of their cost. Once the clock has shown that a
// tick has time left, the cycle counter, which is three times cheaper to read, shows that it still does.
//
// A reuse ends before its tick does, which keeps promise 3. Neither uniqueness nor order depends on
// it: a counter that stopped would only give IDs an old time. The zero reuse is never valid.
type reuse struct {
	began  atomic.Uint64 // the counter, just before the reading that is being reused
	length uint64        // reuseCycles, or 0 if there is no counter to go by
}

// reset ends any reuse, and allows later ones only if now came with a count of cycles.
func (r *reuse) reset(now *reading) {
	r.length = 0
	if now.counted {
		r.length = reuseCycles
		r.began.Store(now.cycles - reuseCycles) // too old for any call that starts after now
	}
}

// begin reuses a reading that was taken after the count of cycles, and left this much of its tick.
func (r *reuse) begin(cycles uint64, left time.Duration) {
	if r.length > 0 && left > reuseMargin {
		r.began.Store(cycles)
	}
}

// valid reports whether the reading may still be used. The comparison is unsigned, so a counter that
// was reset fails it, as one that has leapt ahead does.
func (r *reuse) valid(cycles uint64) bool { return cycles-r.began.Load() < r.length }
