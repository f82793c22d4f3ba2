package guid

import (
	"context"
	"time"

	"github.com/benbjohnson/clock"
)

// Waits are slept and bounded on the system clock, whatever clock makes the IDs: a mock may never
// move, and its timers lose wake-ups.
var (
	systemClock  = clock.New()
	processStart = systemClock.Now()
)

func realTime() time.Duration { return systemClock.Since(processStart) }

const (
	minPause = time.Millisecond     // so that a clock frozen just short of a tick causes no spinning
	maxPause = 5 * time.Millisecond // so that a clock that steps during a wait is soon noticed
)

// A waitBudget bounds one call's wait.
type waitBudget struct {
	maxGap   time.Duration // the longest fault to wait out
	limit    time.Duration // real time after which a fault or a stall ends the wait
	deadline time.Time     // the context's, or zero

	cause waitCause     // the worst so far
	began time.Duration // realTime when the wait for that cause began
}

// A waitCause is why a call waits. Later values are worse.
type waitCause int8

const (
	notWaiting waitCause = iota
	load                 // the tick is used up
	fault                // the clock, the server or the store is in the way
)

// waitLimit is MaxWait, but long enough to see a sound clock move.
func waitLimit(maxWait, tick time.Duration) time.Duration { return max(maxWait, 2*tick) }

// start makes all the time from now on count, as if the call had met a fault.
func (b *waitBudget) start() { b.cause, b.began = fault, realTime() }

// endFault notes that the queue has moved, so that any later fault is timed from its own start.
func (b *waitBudget) endFault() { b.cause = min(b.cause, load) }

// fits reports whether a fault that will last for gap is worth waiting out.
func (b *waitBudget) fits(gap time.Duration) bool {
	return gap <= b.maxGap && (b.deadline.IsZero() || gap <= systemClock.Until(b.deadline))
}

// check returns nil if the call should go on waiting for v, or else the call's error.
//
// Load alone never fails a call while the clock moves. So the limit counts from the start of the
// wait, and starts again when a fault joins the load. The call fails:
//
//  1. At once, if the fault is known to last longer than the call can wait.
//  2. At once, if the store has already kept calls from their IDs for the whole limit.
//  3. At the limit, if there is still a fault or the clock has stalled.
func (b *waitBudget) check(v verdict, now reading) error {
	cause := load
	if v.fault != nil || v.awaitsServer {
		cause = fault
	}
	if cause > b.cause {
		b.cause, b.began = cause, now.real
	}
	switch {
	case v.fault != nil && v.wait > 0 && !b.fits(v.wait):
		return v.fault
	case v.outage >= b.limit:
		return v.fault
	case b.remaining(now) <= 0:
		return v.obstacle(now, b.limit)
	}
	return nil
}

// remaining returns how much longer the call may wait for a fault.
func (b *waitBudget) remaining(now reading) time.Duration { return b.limit - max(now.real-b.began, 0) }

// pause sleeps towards the end of a wait, for no more than longest. The caller then reads the clock again.
func pause(ctx context.Context, closed <-chan struct{}, wait, longest time.Duration) error {
	return sleep(ctx, closed, min(max(wait, minPause), longest))
}

func sleep(ctx context.Context, closed <-chan struct{}, d time.Duration) error {
	select {
	case <-systemClock.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-closed:
		return ErrClosed
	}
}
