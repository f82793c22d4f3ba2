package guid

import (
	"sync/atomic"
	"time"
)

// An openTick is permission to issue the rest of one tick's IDs without a lock. It is the fast path
// of a busy worker.
//
// Uniqueness and order rest on used alone. Each openTick is a new object, so a goroutine that is
// preempted while it holds an old one can take only that one's IDs, and none once it is sealed.
type openTick struct {
	from, until  time.Duration // the tick is current while the monotonic clock reads within [from, until)
	reuse        atomic.Uint64 // of the latest reading that showed it to be current
	base, stride ID            // sequence n is the ID base + n*stride
	size         int64         // IDs in a tick
	counted      bool          // as in a reading
	_            [15]byte      // gives used a cache line to itself, so that adds do not evict the fields above
	used         atomic.Int64  // sequence numbers taken; failed adds push it past size, harmlessly
	_            [56]byte
}

// A run is count successive IDs of one tick. The zero run is none.
type run struct {
	first ID
	count int64
}

func (t *openTick) covers(now time.Duration) bool { return t.from <= now && now < t.until }

// confirm is covers, for a monotonic reading that was taken after the count of cycles and may be reused.
func (t *openTick) confirm(cycles uint64, now time.Duration) bool {
	if !t.covers(now) {
		return false
	}
	if r, ok := beginReuse(cycles, t.counted, t.until-now); ok {
		t.reuse.Store(uint64(r))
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
