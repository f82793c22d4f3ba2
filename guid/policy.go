package guid

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// A position is a place in a worker's sequence: the numbers of tick below used are gone.
type position struct {
	tick, used int64
	skipped    int64 // how many of those were never issued
}

// usedUp returns the position that leaves nothing of tick.
func usedUp(l *Layout, tick int64) position { return position{tick, l.perTick(), l.perTick()} }

func (p position) issued() int64 { return p.used - p.skipped }

// A verdict says where the next ID goes, and what stands in its way.
type verdict struct {
	next   position
	wait   time.Duration // how far the clock must advance first
	fault  error         // the error for a caller who cannot wait; nil for a used-up sequence
	outage time.Duration // if the fault is the store's, how long calls have met it

	awaitsServer bool // the wait is for a server to settle a step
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

// decide places the next ID, given the last one and the time. It has the rollback check.
// The verdict's position is never before last, which is why no ID repeats.
//
// It does not choose the time, which [clockWatch] does, and it knows nothing of stores, which
// [sequencer.decideLocked] adds. [sequencer.takeQuiet] restates the two cases that need no wait and
// no MaxDrift, for speed: change both together. TestMatchesTheSlowGenerator holds them to one result.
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

// A leaseEnd is how far a store lets a sequencer go. Each renewal replaces it.
type leaseEnd struct {
	tick  int64     // the highest that may be used; durable before it is set
	until time.Time // the mark
	err   error     // why it cannot be renewed at present, or nil

	refused   bool          // a call, or Ready, has found that the lease has run out
	refusedAt time.Duration // realTime when one last did
	outage    time.Duration // see refuse
}

// maxRefusalGap is the longest time between two refusals that adds to an outage.
const maxRefusalGap = 10 * maxPause

var errNoAnswer = errors.New("no renewal has reached further yet")

// stops reports whether r is what stands in v's way. While the clock's own tick is allowed, a call
// that must wait for the next one is only under load, since a renewal may come in time.
func (r *leaseEnd) stops(v verdict, now reading) bool {
	return v.fault == nil && v.next.tick > r.tick && (v.wait == 0 || now.tick > r.tick)
}

// refuse makes v a fault of the store, and adds to the length of the outage.
//
// That counts only time in which calls were being refused, as a waiting call is every maxPause. A longer
// gap says nothing about the store: the process may have been frozen, as a serverless function is.
func (r *leaseEnd) refuse(v *verdict, now reading) {
	if gap := now.real - r.refusedAt; r.refused && gap <= maxRefusalGap {
		r.outage += gap
	}
	r.refused, r.refusedAt = true, now.real
	v.wait, v.fault, v.outage = 0, &leaseError{r.until, cmp.Or(r.err, errNoAnswer)}, r.outage
}
