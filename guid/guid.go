package guid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/snowguid/snowguid/internal/host"
)

// GUID is a generator of IDs, safe for concurrent use. Make one with [NewGUID] or [Acquire].
type GUID struct {
	open              atomic.Bool // false in a zero GUID, and after Close
	seq               *sequencer  // nil only in a zero GUID
	keeper            *keeper     // nil unless acquired
	maxWait, maxDrift time.Duration
	done              chan struct{} // closed by Close, to wake waiters
	closing           sync.Once
	lobby             lobby
}

// NextID returns a new ID. If the clock has stepped back, it returns a [*RollbackError] at once.
// If the tick's sequence is used up, it sleeps until the next tick.
func (g *GUID) NextID() (int64, error) {
	r := g.take(1, 0)
	if r.count > 0 {
		return int64(r.first), nil
	}
	r, err := g.await(context.Background(), 1, 0)
	return int64(r.first), g.failed(err)
}

// Next is like [GUID.NextID], but waits out a rollback that fits both MaxWait and ctx's deadline.
// Once ctx has ended, it returns ctx's error, joined to any fault that [GUID.Ready] reports.
func (g *GUID) Next(ctx context.Context) (ID, error) {
	if ctx.Err() == nil {
		if r := g.take(1, 0); r.count > 0 {
			return r.first, nil
		}
	}
	r, err := g.await(ctx, 1, g.maxWait)
	return r.first, g.failed(err)
}

// Fill is like [GUID.Next] for each element of dst, in increasing order, at a fraction of the cost.
// A long Fill takes turns with other callers, tick by tick. On error, all of dst is zeroed.
func (g *GUID) Fill(ctx context.Context, dst []ID) error {
	for rest := dst; len(rest) > 0; {
		r, err := g.next(ctx, int64(len(rest)))
		if err != nil {
			clear(dst)
			return g.failed(err)
		}
		id, step := r.first, g.seq.step
		for i := range rest[:r.count] {
			rest[i] = id
			id += step
		}
		rest = rest[r.count:]
	}
	return nil
}

// NextAfter is like [GUID.Next], and its ID is larger than prev. Pass the last ID that a message's
// sender had seen, and the message sorts after it, whichever worker and clock made prev.
// A prev of 0 means none, and a negative one is [ErrInvalidID].
//
// If prev is ahead, NextAfter waits for the clock to pass it. If that would take longer than MaxWait
// or ctx's deadline, it returns [ErrFutureID] at once. A forged prev delays no other caller and
// never moves the generator's time.
func (g *GUID) NextAfter(ctx context.Context, prev ID) (ID, error) {
	if prev >= 0 && ctx.Err() == nil {
		if r := g.take(1, prev); r.count > 0 {
			return r.first, nil
		}
	}
	id, err := g.awaitAfter(ctx, prev)
	return id, g.failed(err)
}

// awaitAfter waits outside the queue, because clients decide how many calls wait here.
func (g *GUID) awaitAfter(ctx context.Context, prev ID) (ID, error) {
	if err := cmp.Or(prev.check(), ctx.Err(), g.checkOpen()); err != nil {
		return 0, err
	}
	p := newPatience(ctx, g.maxWait, g.maxWait, g.seq.layout.Tick)
	p.start()
	for {
		inExit, err := g.outwait(ctx, prev, &p)
		if err != nil {
			return 0, err
		}
		r, err := g.serve(ctx, 1, p)
		if inExit {
			<-g.lobby.exit
		}
		// The clock or the worker can change meanwhile, so this ID is checked too.
		if err != nil || r.first > prev {
			return r.first, err
		}
	}
}

// outwait returns once the next ID would exceed prev. A call that went through the lobby then has a
// place in its exit.
func (g *GUID) outwait(ctx context.Context, prev ID, p *patience) (inExit bool, err error) {
	if ahead := g.seq.ahead(prev); ahead > g.maxDrift && p.fits(ahead) {
		leave, err := g.lobby.enter(ctx, g.done, g.seq.layout.tickOf(prev))
		if err != nil {
			return false, err
		}
		defer leave()
		inExit = true
	}
	for first := true; ; first = false {
		wait, err := g.seq.judgeAfter(prev, p, first)
		if err == nil && wait > 0 {
			err = sleep(ctx, g.done, min(wait, afterPause))
		} else if err == nil && inExit {
			err = occupy(ctx, g.done, g.lobby.exit)
		}
		if err != nil || wait == 0 {
			return inExit, err
		}
	}
}

// Ready returns nil, or the fault that a call would meet now, even one that the call might wait
// out. A used-up sequence is no fault. Ready issues nothing and never waits.
func (g *GUID) Ready() error {
	if err := g.checkOpen(); err != nil {
		return err
	}
	return g.seq.fault(g.maxWait)
}

// failed counts a call's error, if it has one, and makes sure that it names the cause.
func (g *GUID) failed(err error) error {
	if err == nil || g.seq == nil {
		return err
	}
	g.seq.countFailure()
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		if fault := g.Ready(); fault != nil {
			return fmt.Errorf("%w (%w)", fault, err)
		}
	case errors.Is(err, ErrLeaseLost) && !g.open.Load():
		return ErrClosed
	}
	return err
}

// take is the fast path. It issues up to want IDs larger than prev, or none.
func (g *GUID) take(want int64, prev ID) run {
	if !g.open.Load() {
		return run{}
	}
	return g.seq.take(want, prev)
}

// next issues between 1 and want IDs.
func (g *GUID) next(ctx context.Context, want int64) (run, error) {
	if ctx.Err() == nil {
		if r := g.take(want, 0); r.count > 0 {
			return r, nil
		}
	}
	return g.await(ctx, want, g.maxWait)
}

// await is the slow path. It issues between 1 and want IDs, and waits out a rollback up to maxGap.
func (g *GUID) await(ctx context.Context, want int64, maxGap time.Duration) (run, error) {
	if err := cmp.Or(ctx.Err(), g.checkOpen()); err != nil {
		return run{}, err
	}
	return g.serve(ctx, want, newPatience(ctx, maxGap, g.maxWait, g.seq.layout.Tick))
}

// serve gets a call its answer from the sequencer, by way of the queue if need be.
func (g *GUID) serve(ctx context.Context, want int64, p patience) (run, error) {
	w, out := g.seq.arrive(want, p)
	if w == nil {
		return out.run, out.err
	}
	select {
	case out = <-w.turn:
		if !out.lookout {
			return out.run, out.err
		}
		g.keepLookout(ctx, w)
	case <-ctx.Done():
		g.seq.abandon(w, ctx.Err())
	case <-g.done:
		g.seq.abandon(w, ErrClosed)
	}
	if out = <-w.turn; out.lookout {
		out = <-w.turn
	}
	return out.run, out.err
}

// keepLookout tends the queue, and sleeps with no lock held, until w itself has been answered.
func (g *GUID) keepLookout(ctx context.Context, w *waiter) {
	for precise := true; ; {
		wait, waiting := g.seq.tend(w)
		if !waiting {
			return
		}
		// A timer would oversleep into the tick after next. Later pauses do use timers: a clock
		// that one precise sleep did not move is a coarse or a fake one.
		if precise && 0 < wait && wait <= minPause && ctx.Err() == nil {
			precise = false
			host.Sleep(wait)
		} else if err := pause(ctx, g.done, wait, maxPause); err != nil {
			g.seq.abandon(w, err)
		}
	}
}

// Stats describes a generator's sequence, including the work of other generators that share it.
// Apart from Issued and Failures, the counters count episodes, not the calls that an episode affects.
type Stats struct {
	// Issued is the number of IDs handed out.
	Issued uint64
	// Failures is the number of calls that returned an error.
	Failures uint64
	// Rollbacks counts the times the clock was seen to step back, within MaxDrift or not.
	Rollbacks uint64
	// ForwardJumps counts steps over the limit of [WithMaxForwardJump].
	ForwardJumps uint64
	// Waits counts the times that callers began to wait.
	Waits uint64
	// RenewalFailures counts the times that renewals in the store began to fail.
	RenewalFailures uint64
	// WorkerChanges counts the moves to another worker number.
	WorkerChanges uint64
	// Lead is how far the last tick used is ahead of the clock, or 0.
	Lead time.Duration
	// ReservedUntil is how long the generator can go on without its store. It is zero with
	// [NewGUID], while no worker is held, and after Close.
	ReservedUntil time.Time
	// RenewalError is why the store cannot be renewed at present, or nil.
	RenewalError error
}

// Stats returns a snapshot. Keeping the counters costs the calls nothing.
func (g *GUID) Stats() Stats {
	if g.seq == nil {
		return Stats{}
	}
	return g.seq.stats()
}

// GetIncreaseID atomically adds 1 to *counter and returns the result.
// That is a number local to the process, not an ID.
func (g *GUID) GetIncreaseID(counter *uint64) uint64 { return atomic.AddUint64(counter, 1) }

// Worker returns the worker number. With [Acquire] it can change, after a lost lease.
func (g *GUID) Worker() int64 {
	if g.seq == nil {
		return 0
	}
	return g.seq.currentWorker()
}

// Layout returns the layout of the generator's IDs, with the epoch in UTC.
func (g *GUID) Layout() Layout {
	if g.seq == nil {
		return Layout{}
	}
	return g.seq.layout
}

// Close ends this generator, and no other that shares its sequence: waiting and later calls return
// [ErrClosed]. Closing it again does nothing.
//
// An acquired generator also frees its worker, which takes at most 3 seconds. If that fails, Close
// says so, no ID is at risk, and the worker can be had again once its reservation has passed.
func (g *GUID) Close() (err error) {
	if g.seq == nil {
		return g.checkOpen()
	}
	g.closing.Do(func() {
		g.open.Store(false)
		close(g.done)
		if g.keeper != nil {
			err = g.keeper.stop()
		} else {
			g.seq.leave()
		}
	})
	return err
}

func (g *GUID) checkOpen() error {
	switch {
	case g.seq == nil:
		return fmt.Errorf("%w: it was not made by NewGUID or Acquire", ErrClosed)
	case !g.open.Load():
		return ErrClosed
	}
	return nil
}
