package guid

import (
	"context"
	"slices"
	"sync"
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
	minPause   = time.Millisecond     // so that a clock frozen just short of a tick causes no spinning
	maxPause   = 5 * time.Millisecond // so that a clock that steps during a wait is soon noticed
	afterPause = time.Second          // the same for NextAfter, which has a sleeper for each tick awaited
)

// patience bounds one call's wait.
type patience struct {
	maxGap   time.Duration // the longest fault to wait out
	limit    time.Duration // real time after which a fault or a stall ends the wait
	deadline time.Time     // the context's, or zero

	started, faulted bool
	began            time.Duration // realTime at the call's first check, or its first fault
}

// waitLimit is MaxWait, but long enough to see a sound clock move.
func waitLimit(maxWait, tick time.Duration) time.Duration { return max(maxWait, 2*tick) }

func newPatience(ctx context.Context, maxGap, maxWait, tick time.Duration) patience {
	deadline, _ := ctx.Deadline()
	return patience{maxGap: maxGap, limit: waitLimit(maxWait, tick), deadline: deadline}
}

// start makes all the time from now on count, as if the call had met a fault.
func (p *patience) start() { p.started, p.faulted, p.began = true, true, realTime() }

// fits reports whether a fault that will last for gap is worth waiting out.
func (p *patience) fits(gap time.Duration) bool {
	return gap <= p.maxGap && (p.deadline.IsZero() || gap <= systemClock.Until(p.deadline))
}

// check returns nil if the call should go on waiting for v, or else the call's error.
func (p *patience) check(v verdict, now reading) error {
	if !p.started || v.fault != nil && !p.faulted { // time spent queueing under load does not count against a fault
		p.started, p.faulted, p.began = true, v.fault != nil, now.real
	}
	switch {
	case v.fault != nil && v.wait > 0 && !p.fits(v.wait), v.outage >= p.limit:
		return v.fault
	case p.left(now) > 0:
		return nil
	}
	return v.obstacle(now, p.limit)
}

// left returns how much longer the call may wait for a fault.
func (p *patience) left(now reading) time.Duration { return p.limit - max(now.real-p.began, 0) }

// A waiter is a call in a queue.
type waiter struct {
	patience
	want   int64
	issued uint64       // the sequencer's count when its patience was last checked
	turn   chan outcome // has room for all it is ever sent: perhaps the news that it is lookout, then one result
	left   bool         // it has been answered or has given up, though its place may remain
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
	waiters   []*waiter     // the first has not left
	lookout   *waiter       // waiters[0], once it has been told so
	lastSweep time.Duration // realTime
}

func (q *queue) empty() bool { return len(q.waiters) == 0 }

func (q *queue) first() *waiter { return q.waiters[0] }

func (q *queue) push(w *waiter) {
	q.waiters = append(q.waiters, w)
	q.postLookout()
}

// answer ends w's wait, in constant time: a place in the middle stays until it comes first or is
// swept. Call postLookout after the last answer.
func (q *queue) answer(w *waiter, out outcome) {
	w.left = true
	w.turn <- out
	for !q.empty() && q.first().left {
		q.waiters[0], q.waiters = nil, q.waiters[1:]
	}
}

// sweepDue paces sweeps by their cost, so that a long queue cannot keep the lock busy.
func (q *queue) sweepDue(now reading) bool {
	const perWaiter = time.Microsecond
	return (now.real - q.lastSweep).Abs() >= time.Duration(len(q.waiters))*perWaiter
}

// sweep answers each waiter for which failure returns an error.
func (q *queue) sweep(now reading, failure func(*waiter) error) {
	for _, w := range q.waiters {
		if w == nil || w.left {
			continue
		}
		if err := failure(w); err != nil {
			q.answer(w, outcome{err: err})
		}
	}
	q.waiters, q.lastSweep = slices.DeleteFunc(q.waiters, func(w *waiter) bool { return w.left }), now.real
	q.postLookout()
}

// postLookout makes the first waiter the lookout, if it is not already.
func (q *queue) postLookout() {
	if q.empty() {
		q.lookout = nil
	} else if q.lookout != q.first() {
		q.lookout = q.first()
		q.lookout.turn <- outcome{lookout: true}
	}
}

// A lobby is where calls wait for an ID from the future. Of those for one tick it admits one at a
// time, so that however many there are, they neither crowd the sequencer's lock nor all wake at once.
// And it lets out half a tick's worth at a time, so that they cannot fill the queue.
type lobby struct {
	mu    sync.Mutex
	lines map[int64]*line
	exit  chan struct{} // has room for the calls that may be on their way from here to an ID
}

type line struct {
	turn  chan struct{} // full while a call is admitted
	calls int
}

// enter waits for the caller's turn, which lasts until it calls leave.
func (l *lobby) enter(ctx context.Context, closed <-chan struct{}, tick int64) (leave func(), err error) {
	turn := l.count(tick, 1)
	if err := occupy(ctx, closed, turn); err != nil {
		l.count(tick, -1)
		return nil, err
	}
	return func() { <-turn; l.count(tick, -1) }, nil
}

// count adds to the calls in a tick's line, which exists only while there are some.
func (l *lobby) count(tick int64, calls int) (turn chan struct{}) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lines == nil {
		l.lines = map[int64]*line{}
	}
	in := l.lines[tick]
	if in == nil {
		in = &line{turn: make(chan struct{}, 1)}
		l.lines[tick] = in
	}
	if in.calls += calls; in.calls == 0 {
		delete(l.lines, tick)
	}
	return in.turn
}

// occupy takes a place in a semaphore.
func occupy(ctx context.Context, closed <-chan struct{}, places chan<- struct{}) error {
	select {
	case places <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-closed:
		return ErrClosed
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
