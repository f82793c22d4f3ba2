package guid

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/benbjohnson/clock"
)

// clockNoise is a difference between the wall clock and steady time that is too small to look into.
const clockNoise = time.Millisecond

// A timeSource is a generator's clock, with what the host adds to it. It never changes.
type timeSource struct {
	clock     clock.Clock
	origin    time.Time            // monotonic readings count from here
	cycles    func() uint64        // the cycle counter; nil unless it is steady and the clock is the system's
	suspended func() time.Duration // how long the host has slept
}

// A reading is the generator's time at one moment.
type reading struct {
	time    time.Time     // what IDs carry: the wall clock, or steady time during a step that is not followed
	elapsed time.Duration // time, since the epoch
	tick    int64
	steady  time.Time
	step    step // one that has not been followed

	// These are read just before it, so that preemption can only close an open tick early.
	cycles    uint64        // the cycle counter, if there is one
	monotonic time.Duration // since the source's origin
	real      time.Duration // realTime

	still    time.Duration // real time for which the tick is known not to have changed
	physical bool          // the host's own time, in step with its counter: not a synctest bubble's, say
}

// saturated reports whether the monotonic time is of no use, as on a mock that has moved by centuries.
func (r *reading) saturated() bool { return r.monotonic.Abs() == math.MaxInt64 }

// A clockWatch reads a sequencer's clock, and decides what time IDs carry. The sequencer's lock
// guards it, so its readings are in order, and a slow goroutine cannot pass for a rollback.
type clockWatch struct {
	tick    int64         // of the latest reading
	bias    time.Duration // steady time since the epoch, less monotonic time
	settled bool          // the latest reading showed no step, rollback or fault

	behind   bool // the clock stepped back and has not yet reached the last tick used
	bridging bool // the latest reading was steady time, or the wall clock has not caught up with that
	steady   steadyClock
	offset   atomic.Int64 // Stats.ClockOffset; it may be read without the lock

	stillTick  int64         // of the latest reading by observe
	stillSince time.Duration // realTime just after that tick was first read

	rollbacks, jumps uint64

	*timeSource
	layout *Layout
	onStep func() // is told of each new step, with the lock held
}

// observeIfSteady is observe, for a reading of a clock that has simply moved on. For any other
// reading, such as one that is stale, it changes nothing and is false.
func (w *clockWatch) observeIfSteady(elapsed, monotonic time.Duration, tick int64) bool {
	if !w.settled || uint64(elapsed-monotonic-w.bias+clockNoise) > uint64(2*clockNoise) || tick < w.tick {
		return false
	}
	w.tick = tick
	return true
}

// observe reads the clock, notes any step or stall, and returns the time that IDs may be made from.
func (w *clockWatch) observe(lastTick int64, t tolerance) (reading, error) {
	l, now := w.layout, w.read()
	w.chooseTime(&now, lastTick, t)
	now.elapsed = l.elapsed(now.time)
	now.tick = l.tickAt(now.elapsed)
	invalid := l.checkTick(now.tick, now.time)

	if now.tick < w.tick && !w.behind {
		w.behind = true
		w.rollbacks++
	}
	w.tick, w.behind = now.tick, w.behind && now.tick < lastTick
	if !w.behind && now.monotonic-w.steady.rollback.since >= t.jumpHold {
		w.steady.rollback = step{} // it has lasted, so it was a correction
	}
	w.settled = !w.steady.inDoubt() && !w.behind && !w.bridging && invalid == nil && !now.saturated()
	w.bias = l.elapsed(w.steady.zero)
	if now.tick != w.stillTick { // timed from after the reading, so that a pause cannot pass for a stall
		w.stillTick, w.stillSince = now.tick, realTime()
	}
	now.still = now.real - w.stillSince
	return now, invalid
}

// read returns a reading whose time is the wall clock's, without its tick.
func (w *clockWatch) read() reading {
	now := reading{real: realTime()}
	if w.cycles != nil {
		now.cycles = w.cycles()
	}
	now.monotonic = w.clock.Since(w.origin)
	wall := w.clock.Now()
	now.time = wall.Round(0)
	now.physical = wall != now.time // only == shows a monotonic part
	now.steady = now.time
	// Half the noise, so that a difference which observeIfSteady refuses is always followed here.
	if w.steady.zero.IsZero() || now.saturated() || (now.time.Sub(w.steady.zero)-now.monotonic).Abs() <= clockNoise/2 {
		return now
	}
	if now.physical { // only for a step, because it takes system calls
		w.steady.addSuspend(w.suspended())
	}
	now.steady = w.steady.at(now.time, now.monotonic, w.clock.Since(w.origin))
	return now
}

// chooseTime notes any step in a reading of the wall clock, and gives it the time that IDs are to carry.
func (w *clockWatch) chooseTime(now *reading, lastTick int64, t tolerance) {
	l, c := w.layout, &w.steady
	tick := l.tickAt(l.elapsed(now.time))
	valid := 0 <= tick && tick < l.ticks()
	if c.zero.IsZero() {
		if !valid || now.saturated() { // so the first setting of a clock is no step
			return
		}
		c.zero, c.suspended = now.time.Add(-now.monotonic), w.suspended()
	}
	size := now.time.Sub(now.steady)
	behind := c.rollback.size < 0 && l.tickAt(l.elapsed(now.steady.Add(t.maxDrift))) < lastTick
	if c.update(size, now.monotonic, valid, behind, t) {
		if size > 0 {
			w.jumps++
		}
		w.onStep()
	}
	now.step = c.step
	var offset time.Duration
	if c.step.size > 0 || c.step.overruled {
		offset, now.time = c.step.size, now.steady.Add(size-c.step.size)
	}
	w.offset.Store(int64(offset))
	now.time = w.bridge(now.time, offset != 0, t.jumpLimit)
}

// bridge keeps a change between steady time and the wall clock from being a rollback. A clock that
// is set right after a glitch is always a little off, and if it is behind, time stands still for it.
func (w *clockWatch) bridge(now time.Time, onSteady bool, limit time.Duration) time.Time {
	if w.bridging || onSteady {
		latest := w.layout.start(w.tick)
		if gap := latest.Sub(now); 0 < gap && gap <= limit {
			w.bridging = true
			return latest
		}
	}
	w.bridging = onSteady
	return now
}
