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
	usable             atomic.Bool // false in a zero GUID, and after Close
	seq                *sequencer  // nil only in a zero GUID
	keeper             *keeper     // nil unless acquired
	maxWait, waitLimit time.Duration
	closed             chan struct{} // wakes waiters at Close
	closing            sync.Once
	lobby              *lobby
}

// NextID is [GUID.Next] for code that has no context and wants a plain int64. It differs in one way:
// if the clock has stepped back, it returns a [*RollbackError] at once, where Next would wait.
//
// It is the wrong choice in a service. A small correction of the clock then fails requests, and
// encoding/json writes an int64 as a number, of which JavaScript loses the last digits.
func (g *GUID) NextID() (int64, error) {
	if r := g.takeFast(1, 0); r.count > 0 {
		return int64(r.first), nil
	}
	r, err := g.takeSlow(context.Background(), 1, g.budget(context.Background(), 0))
	return int64(r.first), g.failed(err)
}

// Next returns a new ID, which is larger than any that this generator has returned before.
// It does no I/O, and normally does not wait. It waits in these cases:
//
//   - The tick's sequence is used up. It sleeps until the next tick, and load alone never fails it.
//   - The clock has stepped back behind the last ID. It waits for the clock to catch up. If that
//     would take longer than MaxWait or ctx allows, it returns a [*RollbackError] at once.
//   - The lease has run out, because the store does not answer. It waits for up to MaxWait, and then
//     returns [ErrLeaseLost]. Later calls fail at once, until the store is back.
//   - The clock has stepped, and the store has a server. It waits for up to MaxWait to hear the
//     server's time.
//
// MaxWait is one second, unless [WithMaxWait] changes it. If ctx ends, Next returns ctx's error, joined
// to any fault that [GUID.Ready] reports. With any error the ID is 0, and it is safe to call again.
func (g *GUID) Next(ctx context.Context) (ID, error) {
	if ctx.Err() == nil {
		if r := g.takeFast(1, 0); r.count > 0 {
			return r.first, nil
		}
	}
	r, err := g.takeSlow(ctx, 1, g.budget(ctx, g.maxWait))
	return r.first, g.failed(err)
}

// Fill is like [GUID.Next] for each element of dst, in increasing order, at a fraction of the cost.
// A long Fill takes turns with other callers, tick by tick. On error, all of dst is zeroed.
func (g *GUID) Fill(ctx context.Context, dst []ID) error {
	for rest := dst; len(rest) > 0; {
		var r run
		if ctx.Err() == nil {
			r = g.takeFast(int64(len(rest)), 0)
		}
		if r.count == 0 {
			var err error
			if r, err = g.takeSlow(ctx, int64(len(rest)), g.budget(ctx, g.maxWait)); err != nil {
				clear(dst)
				return g.failed(err)
			}
		}
		id, stride := r.first, g.seq.stride
		for i := range rest[:r.count] {
			rest[i] = id
			id += stride
		}
		rest = rest[r.count:]
	}
	return nil
}

// Ready returns nil if the generator can make IDs now. Otherwise it returns the error that is in the
// way, even if [GUID.Next] might wait until that has passed. Load alone is not an error. Ready makes
// no ID and never waits, so it suits a readiness probe.
func (g *GUID) Ready() error {
	if err := g.checkUsable(); err != nil {
		return err
	}
	v, now, _, err := g.seq.preview()
	if err != nil {
		return err
	}
	return v.obstacle(now, g.waitLimit)
}

// takeFast takes up to want IDs larger than prev, or none if the slow path is needed.
func (g *GUID) takeFast(want int64, prev ID) run {
	if !g.usable.Load() {
		return run{}
	}
	return g.seq.takeFast(want, prev)
}

// takeSlow takes between 1 and want IDs, by way of the queue if need be.
func (g *GUID) takeSlow(ctx context.Context, want int64, budget waitBudget) (run, error) {
	if err := cmp.Or(ctx.Err(), g.checkUsable()); err != nil {
		return run{}, err
	}
	w, reply := g.seq.takeOrQueue(want, budget)
	if w == nil {
		return reply.run, reply.err
	}
	select {
	case reply = <-w.replies:
		if !reply.isHead {
			return reply.run, reply.err
		}
		g.waitAsHead(ctx, w)
	case <-ctx.Done():
		g.seq.cancel(w, ctx.Err())
	case <-g.closed:
		g.seq.cancel(w, ErrClosed)
	}
	if reply = <-w.replies; reply.isHead {
		reply = <-w.replies
	}
	return reply.run, reply.err
}

// waitAsHead serves the queue, and sleeps with no lock held, until w itself has been answered.
func (g *GUID) waitAsHead(ctx context.Context, w *waiter) {
	for precise := true; ; {
		wait, waiting := g.seq.serveQueue(w)
		if !waiting {
			return
		}
		// A timer would oversleep into the tick after next. Later pauses do use timers: a clock
		// that one precise sleep did not move is a coarse or a fake one.
		if precise && 0 < wait && wait <= minPause && ctx.Err() == nil {
			precise = false
			host.Sleep(wait)
		} else if err := pause(ctx, g.closed, wait, maxPause); err != nil {
			g.seq.cancel(w, err)
		}
	}
}

// budget returns the bounds on the wait of a call that waits out a rollback of up to maxGap.
func (g *GUID) budget(ctx context.Context, maxGap time.Duration) waitBudget {
	deadline, _ := ctx.Deadline()
	return waitBudget{maxGap: maxGap, limit: g.waitLimit, deadline: deadline}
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
	case errors.Is(err, ErrLeaseLost) && !g.usable.Load():
		return ErrClosed
	}
	return err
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

// Close ends this generator: waiting and later calls return [ErrClosed]. Other generators for the
// same worker stay open. Closing it again does nothing.
//
// An acquired generator also frees its worker, which takes at most 3 seconds. If that fails, Close
// says so, no ID is at risk, and the worker can be had again once its lease has run out.
func (g *GUID) Close() (err error) {
	if g.seq == nil {
		return g.checkUsable()
	}
	g.closing.Do(func() {
		g.usable.Store(false)
		close(g.closed)
		g.seq.removeHandle()
		if g.keeper != nil {
			err = g.keeper.stop()
		}
	})
	return err
}

func (g *GUID) checkUsable() error {
	switch {
	case g.seq == nil:
		return fmt.Errorf("%w: it was not made by NewGUID or Acquire", ErrClosed)
	case !g.usable.Load():
		return ErrClosed
	}
	return nil
}
