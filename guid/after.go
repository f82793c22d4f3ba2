package guid

import (
	"cmp"
	"context"
	"fmt"
	"sync"
	"time"
)

// afterPause is NextAfter's longest sleep before it reads the clock again. It is longer than
// maxPause because there can be a sleeper for each tick that is waited for.
const afterPause = time.Second

// NextAfter is like [GUID.Next], and its ID is larger than prev. Pass the last ID that a message's
// sender had seen, and the message sorts after it, whichever worker and clock made prev.
// A prev of 0 means none, and a negative one is [ErrInvalidID].
//
// If prev is ahead, NextAfter waits for the clock to pass it. If that would take longer than MaxWait
// or ctx allows, it returns [ErrFutureID] at once. It is safe to take prev from a client: a forged one
// delays no other caller, and never moves the generator's time.
func (g *GUID) NextAfter(ctx context.Context, prev ID) (ID, error) {
	if prev >= 0 && ctx.Err() == nil {
		if r := g.takeFast(1, prev); r.count > 0 {
			return r.first, nil
		}
	}
	if err := cmp.Or(prev.check(), ctx.Err(), g.checkUsable()); err != nil {
		return 0, g.failed(err)
	}
	budget := g.budget(ctx, g.maxWait)
	budget.start()
	for {
		// The clock or the worker can change after the wait, so the ID is checked too.
		if r, err := g.takeAfter(ctx, prev, &budget); err != nil || r.first > prev {
			return r.first, g.failed(err)
		}
	}
}

// takeAfter waits for prev to pass, and takes an ID. It waits outside the queue, because clients
// decide how many calls wait here.
func (g *GUID) takeAfter(ctx context.Context, prev ID, budget *waitBudget) (run, error) {
	waitUntilPast := func() error { return g.waitUntilPast(ctx, prev, budget) }
	if ahead := g.seq.until(g.seq.startOf(prev)); ahead > g.lobby.maxDrift && budget.fits(ahead) {
		if err := g.lobby.enter(ctx, g.closed, g.seq.layout.tickOf(prev), waitUntilPast); err != nil {
			return run{}, err
		}
		defer g.lobby.leave()
	} else if err := waitUntilPast(); err != nil {
		return run{}, err
	}
	return g.takeSlow(ctx, 1, *budget)
}

// waitUntilPast returns nil once the next ID would exceed prev.
func (g *GUID) waitUntilPast(ctx context.Context, prev ID, budget *waitBudget) error {
	l := &g.seq.layout
	for first := true; ; first = false {
		own, now, worker, err := g.seq.preview()
		if err == nil {
			err = budget.check(own, now) // a long rollback here is not the fault of whoever sent prev
		}
		if err != nil || l.pack(own.next.tick, worker, own.next.used) > prev {
			return err
		}
		tick := min(l.tickOf(prev), l.ticks())
		if tick < l.ticks() && l.pack(tick, worker, 0) <= prev {
			tick++
		}
		if tick == l.ticks() {
			return fmt.Errorf("%w: the layout ends before it passes %d", ErrFutureID, prev)
		}
		wait := l.offset(tick) - now.elapsed
		if own.awaitsServer && budget.remaining(now) > 0 { // the server's answer may put prev in the past
			if err := pause(ctx, g.closed, own.wait, afterPause); err != nil {
				return err
			}
			continue
		}
		if err := budget.check(verdict{wait: wait, fault: &futureError{prev, wait}}, now); err != nil {
			return err
		}
		if first {
			g.seq.countWait()
		}
		if err := pause(ctx, g.closed, min(wait, budget.remaining(now)), afterPause); err != nil {
			return err
		}
	}
}

// A futureError is ErrFutureID with its details. Clients decide how many are made, and most are
// never shown, so it puts off the formatting.
type futureError struct {
	prev  ID
	ahead time.Duration
}

func (e *futureError) Error() string {
	return fmt.Sprintf("%v: %d is %v ahead of the clock", ErrFutureID, e.prev, e.ahead)
}

func (e *futureError) Unwrap() error { return ErrFutureID }

// A lobby keeps a crowd of calls that wait for IDs from the future out of the way of other calls.
//
// Those for one tick stand in a line, and only its first sleeps on the clock, so they neither
// contend for the sequencer's lock nor all wake at once, which would hold up plain calls for as long
// as the crowd took. Each then needs a slot to go on to the queue, so they cannot fill that.
type lobby struct {
	maxDrift time.Duration // an ID that is no further ahead may be the generator's own, and needs no line
	slots    semaphore     // half a tick's worth

	mu    sync.Mutex
	lines map[int64]*line // by tick; a line exists only while it has calls
}

type line struct {
	first semaphore // of one
	calls int
}

func newLobby(l *Layout, maxDrift time.Duration) *lobby {
	return &lobby{maxDrift: maxDrift, slots: make(semaphore, min((l.perTick()+1)/2, 1<<16))}
}

// enter calls wait once the caller is first in tick's line. If it returns nil, the caller holds a
// slot, and must call leave.
func (l *lobby) enter(ctx context.Context, closed <-chan struct{}, tick int64, wait func() error) error {
	first := l.addCalls(tick, 1)
	defer l.addCalls(tick, -1)
	if err := first.acquire(ctx, closed); err != nil {
		return err
	}
	defer first.release()
	if err := wait(); err != nil {
		return err
	}
	return l.slots.acquire(ctx, closed)
}

func (l *lobby) leave() { l.slots.release() }

func (l *lobby) addCalls(tick int64, calls int) (first semaphore) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.lines == nil {
		l.lines = map[int64]*line{}
	}
	in := l.lines[tick]
	if in == nil {
		in = &line{first: make(semaphore, 1)}
		l.lines[tick] = in
	}
	if in.calls += calls; in.calls == 0 {
		delete(l.lines, tick)
	}
	return in.first
}

type semaphore chan struct{}

func (s semaphore) acquire(ctx context.Context, closed <-chan struct{}) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-closed:
		return ErrClosed
	}
}

func (s semaphore) release() { <-s }
