package guid

import (
	"fmt"
	"math"
	"time"
)

// maxSpill is the most rows with one time that a resumed Backfill allows for. Such rows overflow
// into later ticks, so the last ID of a run can be later than the next row's time. Only this limit
// tells that case from a row that is out of order.
const maxSpill = 1 << 24

// maxRowLead is how far ahead of this host's clock a row's time may be.
const maxRowLead = time.Minute

// A Backfill gives IDs to rows that already exist. Each ID holds the time at which its row was made.
// The IDs are unique and increasing, and the same rows get the same IDs in every run.
//
// A Backfill does not talk to a store. Give it a worker that no generator has ever used, and keep
// generators off that worker: call [ManagedStore.Reserve], or leave it out of every store's range.
//
// A Backfill is not safe for concurrent use.
type Backfill struct {
	layout Layout
	worker int64
	last   position
	floor  time.Duration // the earliest time that the next row may have, since the epoch
	latest time.Time     // a time that was allowed when the clock was last read
}

// NewBackfill returns a Backfill that makes IDs for worker in the layout l.
//
// For a first run, pass 0 as after. To resume a run that was interrupted, pass the last ID that it
// gave. The remaining rows then get the IDs that they would have got without the interruption.
//
// A resumed run checks the order of its first row less strictly, because after may hold a later time
// than its own row had; see [Backfill.At]. In the standard layout, the first row may be up to 4 s
// earlier than after. In any layout, the limit is the time that the IDs of 16 million rows take up.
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

// At returns the ID for the next row, which was made at t. If more rows fall in a tick than it has
// IDs, the rest get IDs of the following ticks, which hold a slightly later time than t.
//
// Pass the rows in order of time. At returns [ErrOutOfOrder] if t is earlier than the previous row's
// time, [ErrBeforeEpoch] if it is before the layout's epoch, and [ErrFutureID] if it is over a minute
// ahead of the system clock. An error leaves b unchanged, so you can skip that row and go on.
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
		v.next.used = firstSequence(l.perTick(), demand, uint64(v.next.tick))
	}
	b.last, b.floor = position{tick: v.next.tick, used: v.next.used + 1}, row.elapsed
	return l.pack(v.next.tick, b.worker, v.next.used), nil
}
