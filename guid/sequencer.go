package guid

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/benbjohnson/clock"
)

// A sequencer is the state of one worker's sequence, behind one or more GUID handles.
// Its methods need mu held, unless they say that they lock.
type sequencer struct {
	window atomic.Pointer[window] // written under mu; nil whenever queue is not empty
	clock  clock.Clock
	origin time.Time // monotonic readings count from here
	layout Layout
	step   ID            // between successive IDs of a tick
	prompt chan struct{} // asks the keeper to renew now; nil without a store

	mu sync.Mutex
	tolerance
	worker   int64
	last     position // never moves back; while a window is out, that window has the current count
	reserved int64    // the highest tick that may be used; with a store, durable before it is set
	handles  int      // open ones
	queue    []*waiter
	leader   *waiter // queue[0], once it has been told so
	watch    clockWatch
	stats    Stats // Issued lacks the IDs of the window that is out
}

func newSequencer(set *settings) *sequencer {
	s := &sequencer{clock: set.clock, origin: set.clock.Now(), layout: set.layout}
	s.layout.Epoch = s.layout.start(0)
	_, shift := s.layout.shifts()
	s.step = 1 << shift
	s.last = position{-1, s.layout.perTick()}
	s.reserved = s.layout.ticks()
	s.watch = newClockWatch(s.read())
	return s
}

// assign makes later IDs carry worker, and lie in ticks above both floor and the last one used.
func (s *sequencer) assign(worker, floor int64) {
	s.seal()
	s.worker = worker
	s.last = position{max(s.last.tick, floor), s.layout.perTick()}
	if worker == 0 && s.last.tick < 0 {
		s.last = position{0, 1} // steps over the ID 0
	}
}

// position returns last, brought up to date with the window that is out.
func (s *sequencer) position() position {
	if w := s.window.Load(); w != nil {
		return position{s.last.tick, w.taken()}
	}
	return s.last
}

// seal withdraws the window, so that last is exact until the next publish.
func (s *sequencer) seal() {
	if w := s.window.Swap(nil); w != nil {
		used := w.seal()
		s.stats.Issued += uint64(used - s.last.used)
		s.last.used = used
	}
}

// judge decides on the next ID. The window must be sealed.
func (s *sequencer) judge(now reading) (verdict, error) {
	v, err := decide(&s.layout, s.maxDrift, s.last, now)
	if err == nil && v.ready() && v.next.tick > s.reserved {
		cause := cmp.Or(s.stats.RenewalError, errNoAnswer)
		v.fault = fmt.Errorf("%w: reserved until %s: %w", ErrLeaseLost, stamp(s.stats.ReservedUntil), cause)
		select {
		case s.prompt <- struct{}{}:
		default:
		}
	}
	return v, err
}

var errNoAnswer = errors.New("no renewal has reached further yet")

// reserve allows the ticks that start no later than mark.
func (s *sequencer) reserve(mark time.Time) {
	s.reserved = s.layout.tickAt(s.layout.elapsed(mark))
	s.stats.ReservedUntil, s.stats.RenewalError = mark, nil
}

// grant issues up to want IDs at the position of a ready verdict.
func (s *sequencer) grant(at position, want int64) run {
	count := min(want, s.layout.perTick()-at.used)
	s.last = position{at.tick, at.used + count}
	s.stats.Issued += uint64(count)
	return run{s.layout.pack(at.tick, s.worker, at.used), count}
}

// publish opens the rest of the tick just granted to the hot path, until the clock's own tick ends.
// It waits for a tick's second ID, so that light traffic allocates no windows that nobody uses.
func (s *sequencer) publish(now reading) {
	stuck := now.monotonic == math.MinInt64 // a mock that was made centuries ahead
	if s.last.used < 2 || s.last.used == s.layout.perTick() || stuck {
		return
	}
	w := &window{
		from:  now.monotonic,
		until: now.monotonic + (s.layout.offset(now.tick+1) - now.elapsed),
		base:  s.layout.pack(s.last.tick, s.worker, 0),
		step:  s.step,
		size:  s.layout.perTick(),
	}
	w.used.Store(s.last.used)
	s.window.Store(w)
}
