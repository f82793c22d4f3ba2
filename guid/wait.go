package guid

import (
	"context"
	"fmt"
	"math"
	"slices"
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

// patience bounds one call's wait.
type patience struct {
	maxGap   time.Duration // the longest fault to wait out
	limit    time.Duration // real time after which a fault or a stall ends the wait
	began    time.Duration // realTime just after the call's first reading, or its first fault
	deadline time.Duration // the context's, since began
	faulted  bool
}

func newPatience(ctx context.Context, maxGap, maxWait, tick time.Duration) patience {
	p := patience{maxGap: maxGap, limit: max(maxWait, 2*tick), began: realTime(), deadline: math.MaxInt64}
	if deadline, ok := ctx.Deadline(); ok {
		p.deadline = systemClock.Until(deadline)
	}
	return p
}

// check returns nil if the call should go on waiting for v, or else the call's error.
func (p *patience) check(v verdict, now reading) error {
	waited := max(now.real-p.began, 0)
	if v.fault != nil && !p.faulted { // time spent queueing under load does not count against a fault
		p.faulted, p.began, p.deadline, waited = true, p.began+waited, p.deadline-waited, 0
	}
	switch {
	case v.fault != nil && v.wait > 0 && v.wait > min(p.maxGap, p.deadline-waited):
		return v.fault
	case waited < p.limit:
		return nil
	case v.wait == 0 || now.still < p.limit:
		return v.fault
	}
	stall := fmt.Errorf("%w: it has read %s for %v", ErrClockStalled, stamp(now.wall), now.still.Round(time.Millisecond))
	if v.fault != nil {
		return fmt.Errorf("%w (%w)", stall, v.fault)
	}
	return stall
}

// A waiter is a call in a queue.
type waiter struct {
	patience
	want int64
	turn chan outcome // has room for all it is ever sent: perhaps the news that it is lookout, then one result
}

// An outcome is a call's result or, if lookout is set, the news that it is first in the queue.
type outcome struct {
	run     run
	err     error
	lookout bool
}

// A queue is a sequencer's waiters, in order of arrival. The first is the lookout: it alone sleeps
// on the clock. The sequencer's lock guards it.
type queue struct {
	waiters []*waiter
	lookout *waiter // waiters[0], once it has been told so
}

func (q *queue) empty() bool { return len(q.waiters) == 0 }

func (q *queue) push(w *waiter) {
	q.waiters = append(q.waiters, w)
	q.postLookout()
}

// pop takes out the first waiter. Call postLookout after the last pop.
func (q *queue) pop() (w *waiter) {
	w, q.waiters[0], q.waiters = q.waiters[0], nil, q.waiters[1:]
	return w
}

// remove takes w out, and reports whether it was still there.
func (q *queue) remove(w *waiter) bool {
	i := slices.Index(q.waiters, w)
	if i >= 0 {
		q.waiters = slices.Delete(q.waiters, i, i+1)
		q.postLookout()
	}
	return i >= 0
}

// dismiss answers, and takes out, each waiter for which failure returns an error.
func (q *queue) dismiss(failure func(*waiter) error) {
	q.waiters = slices.DeleteFunc(q.waiters, func(w *waiter) bool {
		err := failure(w)
		if err != nil {
			w.turn <- outcome{err: err}
		}
		return err != nil
	})
	q.postLookout()
}

// postLookout makes the first waiter the lookout, if it is not already.
func (q *queue) postLookout() {
	if q.empty() {
		q.lookout = nil
	} else if q.lookout != q.waiters[0] {
		q.lookout = q.waiters[0]
		q.lookout.turn <- outcome{lookout: true}
	}
}

// pause sleeps towards the end of a wait, for no more than longest. The caller then looks again.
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
