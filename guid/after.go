package guid

import (
	"context"
	"fmt"
	"time"
)

// afterPause is long because each waiting NextAfter takes the lock when it wakes, and clients decide
// how many of them there are.
const afterPause = 100 * time.Millisecond

// NextAfter is like [GUID.Next], and its ID is larger than prev. Pass the last ID that a message's
// sender had seen, and the message sorts after it, whichever worker and clock made prev.
// A prev of 0 means none, and a negative one is [ErrInvalidID].
//
// If prev is ahead, NextAfter waits for the clock to pass it. If that would take longer than MaxWait
// or ctx's deadline, it returns [ErrFutureID] at once. A forged prev delays no other caller and
// never moves the generator's time.
func (g *GUID) NextAfter(ctx context.Context, prev ID) (ID, error) {
	if err := prev.check(); err != nil {
		return 0, err
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if w := g.current(); w != nil && w.id(w.taken()) > prev {
		if r := w.take(1); r.count > 0 {
			return r.first, nil
		}
	}
	if err := g.checkOpen(); err != nil {
		return 0, err
	}
	p := newPatience(ctx, g.maxWait, g.maxWait, g.seq.layout.Tick)
	for first := true; ; first = false {
		v, err := g.seq.judgeAfter(prev, &p, first)
		if err != nil {
			return 0, err
		}
		if !v.ready() {
			if err := pause(ctx, g.done, v.wait, afterPause); err != nil {
				return 0, err
			}
			continue
		}
		// The clock or the worker can change before Next, so its ID is checked too.
		if id, err := g.Next(ctx); err != nil || id > prev {
			return id, err
		}
	}
}

// judgeAfter locks, and says how long it is until the next ID would exceed prev.
// It leaves the window and the queue alone.
func (s *sequencer) judgeAfter(prev ID, p *patience, first bool) (verdict, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := &s.layout
	now, err := s.lookWaiting()
	if err != nil {
		return verdict{}, err
	}
	own, err := decide(l, s.maxDrift, s.position(), now)
	if err != nil || l.pack(own.next.tick, s.worker, own.next.used) > prev {
		return verdict{}, err
	}
	if own.fault != nil { // a long rollback here is not the fault of whoever sent prev
		if err := p.check(own, now); err != nil {
			return verdict{}, err
		}
	}
	tick := min(l.tickOf(prev), l.ticks())
	if tick < l.ticks() && l.pack(tick, s.worker, 0) <= prev {
		tick++
	}
	if tick == l.ticks() {
		return verdict{}, fmt.Errorf("%w: the layout ends before it passes %d", ErrFutureID, prev)
	}
	v := verdict{wait: l.offset(tick) - now.elapsed}
	v.fault = fmt.Errorf("%w: %d is %v ahead of the clock", ErrFutureID, prev, v.wait)
	if err := p.check(v, now); err != nil {
		return verdict{}, err
	}
	if first {
		s.stats.Waits++
	}
	return v, nil
}
