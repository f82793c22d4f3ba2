package guid

import (
	"sync/atomic"
	"time"
)

// A window is permission to issue the rest of one tick's IDs without a lock. It is the hot path.
//
// Only used ever changes. A new tick gets a new window, so a goroutine that is preempted while it
// holds an old one can take only that window's IDs, and none once it is sealed.
type window struct {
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

// current returns the window if it is valid now, or else nil.
func (g *GUID) current() *window {
	if !g.open.Load() {
		return nil
	}
	s := g.seq
	w := s.window.Load()
	if w == nil {
		return nil
	}
	if now := s.clock.Since(s.origin); now < w.from || now >= w.until {
		return nil
	}
	return w
}

// take issues up to want IDs. A nil window has none.
func (w *window) take(want int64) run {
	if w == nil {
		return run{}
	}
	n := w.used.Add(want) - want
	if n >= w.size {
		return run{}
	}
	return run{w.id(n), min(want, w.size-n)}
}

func (w *window) id(sequence int64) ID { return w.base + ID(sequence)*w.step }

// taken returns how many sequence numbers are gone so far.
func (w *window) taken() int64 { return min(w.used.Load(), w.size) }

// seal makes every later take fail, and returns the final value of taken.
func (w *window) seal() int64 { return min(w.used.Swap(w.size), w.size) }
