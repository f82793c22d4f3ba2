package guid

import (
	"sync/atomic"
	"time"
)

// An openTick is permission to issue the rest of one tick's IDs without a lock. It is the hot path.
//
// Only used ever changes. Each is a new object, so a goroutine that is preempted while it
// holds an old one can take only its IDs, and none once it is sealed.
type openTick struct {
	from, until time.Duration // valid while the monotonic clock reads within [from, until)
	base, step  ID            // sequence n is the ID base + n*step
	size        int64         // IDs in a tick
	_           [24]byte      // gives used a cache line to itself, so that adds do not evict the fields above
	used        atomic.Int64  // sequence numbers taken; failed adds push it past size, harmlessly
	_           [56]byte
}

// A run is count successive IDs of one tick. The zero run is none.
type run struct {
	first ID
	count int64
}

// take issues up to want IDs. A nil openTick has none.
func (t *openTick) take(want int64) run {
	if t == nil {
		return run{}
	}
	n := t.used.Add(want) - want
	if n >= t.size {
		return run{}
	}
	return run{t.id(n), min(want, t.size-n)}
}

func (t *openTick) id(sequence int64) ID { return t.base + ID(sequence)*t.step }

// taken returns how many sequence numbers are gone so far.
func (t *openTick) taken() int64 { return min(t.used.Load(), t.size) }

// seal makes every later take fail, and returns the final value of taken.
func (t *openTick) seal() int64 { return min(t.used.Swap(t.size), t.size) }
