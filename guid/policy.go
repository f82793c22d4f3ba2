package guid

import (
	"fmt"
	"time"
)

// A position is a place in a worker's sequence: the numbers of tick below used are gone.
type position struct {
	tick, used int64
	skipped    int64 // how many of those were never issued
}

func (p position) issued() int64 { return p.used - p.skipped }

// A verdict says where the next ID goes, and what stands in its way.
type verdict struct {
	next   position
	wait   time.Duration // how far the clock must advance first
	fault  error         // the error for a caller who cannot wait; nil for a used-up sequence
	outage time.Duration // if the fault is the store's, how long it has not answered

	unsettled bool // the wait is for a server's word on a step
}

func (v verdict) ready() bool { return v.wait == 0 && v.fault == nil }

// obstacle returns the error for a caller who has waited for limit, or nil if only load is in its way.
func (v verdict) obstacle(now reading, limit time.Duration) error {
	if v.wait == 0 || now.still < limit {
		return v.fault
	}
	stall := fmt.Errorf("%w: it has read %s for %v", ErrClockStalled, stamp(now.time), now.still.Round(time.Millisecond))
	if v.fault != nil {
		return fmt.Errorf("%w (%w)", stall, v.fault)
	}
	return stall
}

// decide is the whole clock policy: issue, wait or fail. It is pure.
// The verdict's position is never before last, which is why no ID repeats.
func decide(l *Layout, maxDrift time.Duration, last position, now reading) (verdict, error) {
	if now.tick > last.tick {
		return verdict{next: position{tick: now.tick}}, nil
	}
	v := verdict{next: wrapSequence(l, last)}
	if err := l.checkTick(v.next.tick, now.time); err != nil {
		return verdict{}, err
	}
	if rollback := l.offset(last.tick) - now.elapsed; rollback > maxDrift {
		v.wait, v.fault = rollback-maxDrift, &RollbackError{Behind: rollback}
	} else if lead := l.offset(v.next.tick) - now.elapsed; lead > maxDrift {
		v.wait = lead - maxDrift
	}
	return v, nil
}

// wrapSequence is the sequence's wraparound: once a tick is used up, the next ID is in the next tick.
func wrapSequence(l *Layout, p position) position {
	if p.used == l.perTick() {
		return position{tick: p.tick + 1}
	}
	return p
}
