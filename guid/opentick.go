package guid

import (
	"sync/atomic"
	"time"
)

// The monotonic clock decides whether an open tick is still current, but reading it is most of a
// call's cost. So its "yes" is reused for as long as the cycle counter shows that little time has passed.
const (
	// reuseFor is how long a reading of the clock is reused.
	reuseFor = 4 * time.Microsecond
	// margin is the end of a tick, in which no reading is reused. A counter can therefore drop to
	// a quarter of its rate at any moment, and still make no ID late.
	margin = 4 * reuseFor
	// maxSpan is margin at 1 GHz, a slow rate for a steady counter. It bounds a rate that was
	// learnt across a leap.
	maxSpan = 16_000
)

// An openTick is permission to issue the rest of one tick's IDs without a lock. It is the fast path of a busy worker.
//
// Each is a new object, so a goroutine that is preempted while it holds an old one can take only
// that one's IDs, and none once it is sealed. Uniqueness and order rest on used alone.
type openTick struct {
	from, until  time.Duration // current while the monotonic clock reads within [from, until)
	confirmed    atomic.Uint64 // the cycle counter just before the clock last said so
	span         uint64        // reuseFor, in cycles; 0 without a counter
	base, stride ID            // sequence n is the ID base + n*stride
	size         int64         // IDs in a tick
	_            [8]byte       // gives used a cache line to itself, so that adds do not evict the fields above
	used         atomic.Int64  // sequence numbers taken; failed adds push it past size, harmlessly
	_            [56]byte
}

// A run is count successive IDs of one tick. The zero run is none.
type run struct {
	first ID
	count int64
}

// recent reports whether t was confirmed a moment ago. The comparison is unsigned, so a counter
// that was reset fails it as one that has leapt does.
func (t *openTick) recent(cycles uint64) bool { return cycles-t.confirmed.Load() < t.span }

func (t *openTick) covers(now time.Duration) bool { return t.from <= now && now < t.until }

// confirm is covers, for a monotonic reading taken after the count of cycles, which it keeps.
func (t *openTick) confirm(cycles uint64, now time.Duration) bool {
	if !t.covers(now) {
		return false
	}
	if t.span > 0 && t.until-now > margin {
		t.confirmed.Store(cycles)
	}
	return true
}

// take takes up to want IDs, if they are larger than prev.
func (t *openTick) take(want int64, prev ID) run {
	if t.base <= prev && t.id(t.taken()) <= prev {
		return run{}
	}
	n := t.used.Add(want) - want
	if n >= t.size {
		return run{}
	}
	return run{t.id(n), min(want, t.size-n)}
}

func (t *openTick) id(sequence int64) ID { return t.base + ID(sequence)*t.stride }

// taken returns how many sequence numbers are gone so far.
func (t *openTick) taken() int64 { return min(t.used.Load(), t.size) }

// seal makes every later take fail, and returns the final value of taken.
func (t *openTick) seal() int64 { return min(t.used.Swap(t.size), t.size) }

// A cycleRate learns the counter's rate from the readings that ticks are opened with.
type cycleRate struct {
	cycles    uint64        // the counter, just after
	monotonic time.Duration // this reading of the clock
	span      uint64
}

// learn returns reuseFor, in cycles, given the counter on either side of a monotonic reading.
// It counts only cycles that lie between two readings, so a pause can only shorten the span.
func (r *cycleRate) learn(before uint64, now time.Duration, after uint64) uint64 {
	if elapsed := now - r.monotonic; elapsed < 0 || elapsed >= margin {
		cycles := max(int64(before-r.cycles), 0)
		span := min(max(float64(cycles)*float64(reuseFor)/float64(elapsed), 0), maxSpan)
		*r = cycleRate{after, now, uint64(span)}
	}
	return r.span
}
