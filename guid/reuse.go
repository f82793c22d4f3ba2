package guid

import "time"

const (
	// reuseCycles is how long a reading of the clock is reused: 3 µs on a counter of 2.6 GHz.
	reuseCycles = 8000
	// reuseMargin is the end of a tick, from which no reading is reused. It is reuseCycles at 250 MHz,
	// a quarter of the least speed that host.CycleCounter has, and 1 µs for a reading that was rounded down.
	reuseMargin = 33 * time.Microsecond
)

// A reuse lets calls skip the clock, which is most of their cost. Once the clock has shown that a
// tick has time left, the cycle counter, which is three times cheaper to read, shows that it still does.
//
// Its value is the counter at the start of the call that read the clock. It ends before its tick does, which keeps
// promise 3. Neither uniqueness nor order depends on it: a counter that stopped would only give IDs an old time.
type reuse uint64

// noReuse returns a reuse that is as far from cycles as can be, so that it is never valid.
func noReuse(cycles uint64) reuse { return reuse(cycles + 1<<63) }

// beginReuse returns the reuse of a reading that left this much of its tick, if it may have one.
// counted says whether cycles is of any use.
func beginReuse(cycles uint64, counted bool, left time.Duration) (r reuse, ok bool) {
	return reuse(cycles), counted && left > reuseMargin
}

// valid reports whether the reading may still be used. The comparison is unsigned, so a counter that
// was reset or has leapt ahead fails it, unless it lands within those few microseconds.
func (r reuse) valid(cycles uint64) bool { return cycles-uint64(r) < reuseCycles }
