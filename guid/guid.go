package guid

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/snowguid/snowguid/internal/host"
)

// afterPause is long because each waiting NextAfter takes the lock when it wakes, and clients decide
// how many of them there are.
const afterPause = 100 * time.Millisecond

// GUID is a generator of IDs, safe for concurrent use. Make one with [NewGUID] or [Acquire].
type GUID struct {
	open    atomic.Bool // false in a zero GUID, and after Close
	seq     *sequencer  // nil only in a zero GUID
	keeper  *keeper     // nil unless acquired
	maxWait time.Duration
	done    chan struct{} // closed by Close, to wake waiters
	closing sync.Once
}

// NextID returns a new ID. If the clock has stepped back, it returns a [*RollbackError] at once.
// If the tick's sequence is used up, it sleeps until the next tick.
func (g *GUID) NextID() (int64, error) {
	if r := g.current().take(1); r.count > 0 {
		return int64(r.first), nil
	}
	r, err := g.await(context.Background(), 1, 0)
	return int64(r.first), err
}

// Next is like [GUID.NextID], but waits out a rollback that fits both MaxWait and ctx's deadline.
// Once ctx has ended, it returns ctx's error.
func (g *GUID) Next(ctx context.Context) (ID, error) {
	r, err := g.next(ctx, 1)
	return r.first, err
}

// Fill is like [GUID.Next] for each element of dst, in increasing order, at a fraction of the cost.
// A long Fill takes turns with other callers, tick by tick. On error, all of dst is zeroed.
func (g *GUID) Fill(ctx context.Context, dst []ID) error {
	for rest := dst; len(rest) > 0; {
		r, err := g.next(ctx, int64(len(rest)))
		if err != nil {
			clear(dst)
			return err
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
	if err := prev.check(); err != nil {
		return 0, err
	}
	if err := ctx.Err(); err != nil {
		return 0, err
	}
	if t := g.current(); t != nil && t.id(t.taken()) > prev {
		if r := t.take(1); r.count > 0 {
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

// next issues between 1 and want IDs.
func (g *GUID) next(ctx context.Context, want int64) (run, error) {
	if err := ctx.Err(); err != nil {
		return run{}, err
	}
	if r := g.current().take(want); r.count > 0 {
		return r, nil
	}
	return g.await(ctx, want, g.maxWait)
}

// current returns the open tick if it is valid now, or else nil.
func (g *GUID) current() *openTick {
	if !g.open.Load() {
		return nil
	}
	return g.seq.current()
}

// await is the slow path. It issues between 1 and want IDs, and waits out a rollback up to maxGap.
func (g *GUID) await(ctx context.Context, want int64, maxGap time.Duration) (run, error) {
	if err := g.checkOpen(); err != nil {
		return run{}, err
	}
	w, out := g.seq.arrive(ctx, want, maxGap, g.maxWait)
	if w == nil {
		return out.run, out.err
	}
	select {
	case out = <-w.turn:
	case <-ctx.Done():
		out = g.seq.abandon(w, ctx.Err())
	case <-g.done:
		out = g.seq.abandon(w, ErrClosed)
	}
	if out.lookout {
		out = g.keepLookout(ctx, w)
	}
	return out.run, out.err
}

// keepLookout tends the queue, and sleeps with no lock held, until w's own call is settled.
func (g *GUID) keepLookout(ctx context.Context, w *waiter) outcome {
	for precise := true; ; {
		wait, waiting := g.seq.tend(w)
		if !waiting {
			return <-w.turn
		}
		// A timer would oversleep into the tick after next. Later pauses do use timers: a clock
		// that one precise sleep did not move is a coarse or a fake one.
		if precise && 0 < wait && wait <= minPause {
			precise = false
			host.Sleep(wait)
		} else if err := pause(ctx, g.done, wait, maxPause); err != nil {
			return g.seq.abandon(w, err)
		}
	}
}

// Stats describes a generator's sequence, including the work of other generators that share it.
// Apart from Issued, the counters count episodes, not the calls that an episode affects.
type Stats struct {
	// Issued is the number of IDs handed out.
	Issued uint64
	// Rollbacks counts the times the clock was seen to step back, within MaxDrift or not.
	Rollbacks uint64
	// ForwardJumps counts steps over the limit of [WithMaxForwardJump].
	ForwardJumps uint64
	// Waits counts the times that callers began to wait.
	Waits uint64
	// RenewalFailures counts the times that renewals in the store began to fail.
	RenewalFailures uint64
	// Lead is how far the last tick used is ahead of the clock, or 0.
	Lead time.Duration
	// ReservedUntil is how long the generator can go on without its store. It is zero with
	// [NewGUID], and after Close.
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
