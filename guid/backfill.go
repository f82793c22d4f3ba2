package guid

import (
	"fmt"
	"math"
	"time"
)

// maxSpill is how many rows with one time a resumed Backfill believes in. Nothing else tells a row
// whose tick had filled from one that is out of order.
const maxSpill = 1 << 24

// maxRowLead is how far ahead of this host's clock a row's time may be.
const maxRowLead = time.Minute

// Backfill gives old rows unique, increasing IDs that carry the rows' own times. The same rows give the
// same IDs in every run. It reserves nothing: give it a worker that no generator has ever had, and
// set that aside with [ManagedStore.Reserve] or keep it outside every store's range. It is not safe for concurrent use.
type Backfill struct {
	layout Layout
	worker int64
	last   position
	floor  time.Duration // the earliest time that the next row may have, since the epoch
	latest time.Time     // a time that was allowed when the clock was last read
}

// NewBackfill starts a run. after is 0, or the last ID of an earlier run, which this one continues
// as if it had not stopped. Only the order of its first row is checked less strictly: that row may be
// as much earlier than after as 16 million rows would have spilled, which is 4 s in the standard layout.
func NewBackfill(l Layout, worker int64, after ID) (*Backfill, error) {
	if err := l.checkWorkers(worker, worker); err != nil {
		return nil, err
	}
	parts, err := l.Decode(after)
	if err != nil {
		return nil, err
	}
	b := &Backfill{layout: l, worker: worker, last: position{tick: l.tickOf(after), used: parts.Sequence + 1}}
	if after != 0 && parts.Worker != worker {
		return nil, fmt.Errorf("%w: %d is from worker %d, so it did not end a run of worker %d", ErrInvalidID, after, parts.Worker, worker)
	}
	if after == 0 && worker != 0 { // worker 0 steps over the ID 0
		b.last.used = 0
	}
	b.floor = l.offset(max(b.last.tick-max(maxSpill/l.perTick(), 1), 0))
	return b, nil
}

// At returns the ID for the next row, which was made at t. Once a tick is full, its rows spill into
// the next. Rows must come in time order: an earlier one is [ErrOutOfOrder]. A time that is over a
// minute ahead of the system clock is [ErrFutureID]. An error changes nothing.
func (b *Backfill) At(t time.Time) (ID, error) {
	l := &b.layout
	if err := l.validate(); err != nil { // a zero Backfill
		return 0, err
	}
	row := reading{time: t, elapsed: l.elapsed(t)}
	row.tick = l.tickAt(row.elapsed)
	if err := l.checkTick(row.tick, t); err != nil {
		return 0, err
	}
	if t.After(b.latest) {
		if b.latest = systemClock.Now().Round(0).Add(maxRowLead); t.After(b.latest) {
			return 0, fmt.Errorf("%w: the row's time, %s, is over %v ahead of the clock", ErrFutureID, stamp(t), maxRowLead)
		}
	}
	if row.elapsed < b.floor {
		return 0, fmt.Errorf("%w: %s is earlier than the row before it; sort the rows by time", ErrOutOfOrder, stamp(t))
	}
	v, err := decide(l, math.MaxInt64, b.last, row) // as a generator that may drift without limit
	if err != nil {
		return 0, err
	}
	if v.next.used == 0 { // spread by the tick alone, so that a second run gives the same IDs
		var demand int64
		if v.next.tick > row.tick { // a spill
			demand = l.perTick()
		}
		v.next.used = firstSequence(l, demand, uint64(v.next.tick))
	}
	b.last, b.floor = position{tick: v.next.tick, used: v.next.used + 1}, row.elapsed
	return l.pack(v.next.tick, b.worker, v.next.used), nil
}
