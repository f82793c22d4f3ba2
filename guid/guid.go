package guid

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

// GUID is a generator of IDs, safe for concurrent use. Make one with [NewGUID] or [Acquire].
type GUID struct {
	open    atomic.Bool // false in a zero GUID, and after Close
	seq     *sequencer  // nil only in a zero GUID
	keeper  *keeper     // nil unless acquired
	maxWait time.Duration
	done    chan struct{} // closed by Close, to wake waiters
	closing sync.Once
}

// NewGUID returns a generator for a worker number that no other process is using.
//
// Generators in one process with the same worker, ID space and clock share one sequence for the
// life of the process, so making several is safe. Those that are open together must agree on
// [WithMaxDrift] and [WithMaxForwardJump]. NewGUID starts no goroutine.
func NewGUID(worker int64, opts ...Option) (*GUID, error) {
	set, err := newSettings(opts)
	if err != nil {
		return nil, err
	}
	if err := set.layout.checkWorker(worker); err != nil {
		return nil, err
	}
	seq := sharedSequencer(worker, set)
	if err := seq.join(set.tolerance); err != nil {
		return nil, err
	}
	return newHandle(seq, set), nil
}

func newHandle(seq *sequencer, set *settings) *GUID {
	g := &GUID{seq: seq, maxWait: set.maxWait, done: make(chan struct{})}
	g.open.Store(true)
	return g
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

// GetIncreaseID atomically adds 1 to *counter and returns the result.
// That is a number local to the process, not an ID.
func (g *GUID) GetIncreaseID(counter *uint64) uint64 { return atomic.AddUint64(counter, 1) }

// Worker returns the worker number. With [Acquire] it can change, after a lost lease.
func (g *GUID) Worker() int64 {
	if g.seq == nil {
		return 0
	}
	g.seq.mu.Lock()
	defer g.seq.mu.Unlock()
	return g.seq.worker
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
