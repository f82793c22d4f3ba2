package guid

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/snowguid/snowguid/internal/host"
)

const (
	// clockNoise is a difference between the wall clock and steady time that is too small to look into.
	clockNoise = time.Millisecond
	// maxUnchecked is how far the wall clock may move before it is compared with steady time again.
	maxUnchecked = 100 * time.Millisecond
)

// A timeSource is a generator's clock, with what the host adds to it. It never changes.
type timeSource struct {
	cycles    func() uint64 // the cycle counter; nil unless it is steady and the clock is the system's
	system    bool          // the clock is the system's
	clock     clock.Clock
	origin    time.Time            // monotonic readings count from here
	suspended func() time.Duration // how long the host has slept
}

// A reading is the generator's time at one moment.
type reading struct {
	time    time.Time     // what IDs carry: the wall clock, or steady time during a step that is not followed
	elapsed time.Duration // time, since the epoch
	tick    int64
	steady  time.Time
	step    step // one that has not been followed

	// These are read before the wall clock. If the goroutine is preempted in between, the tick's
	// computed end is too early, which is safe.
	cycles    uint64        // the cycle counter, if counted is set
	monotonic time.Duration // since the source's origin
	real      time.Duration // realTime

	still    time.Duration // real time for which the tick is known not to have changed
	physical bool          // the time is the host's own, and not a mock's or a synctest bubble's
	counted  bool          // it is physical, and there is a cycle counter
}

// saturated reports whether the monotonic time is of no use, as on a mock that has moved by centuries.
func (r *reading) saturated() bool { return r.monotonic.Abs() == math.MaxInt64 }

// A clockWatch reads a sequencer's clock, and decides what time IDs carry. The sequencer's lock
// guards it, so its readings are in order, and a slow goroutine cannot pass for a rollback.
//
// It has two ways to read. observe is the full one, and handles every case. advance is the quick
// one, and handles only a clock that has simply moved on.
type clockWatch struct {
	// What advance uses. The fields are adjacent, to save cache misses.
	normal       bool          // the latest observe showed nothing that advance cannot handle
	hostWall     bool          // host.WallClock gives the same ticks as the clock does
	counted      bool          // as in the latest reading by observe
	tick         int64         // of the latest reading
	reuse        reuse         // of that reading or, near the end of the tick, of an earlier one
	elapsed      time.Duration // its time, since the epoch
	epoch        int64         // in Unix nanoseconds, which may wrap
	ticks        divider       // by the layout's tick
	checkedUntil time.Duration // up to this time since the epoch, the wall clock needs no check
	uncheckedFor time.Duration // how far checkedUntil is set ahead
	bias         time.Duration // steady time since the epoch, less monotonic time

	steady     steadyClock
	offset     atomic.Int64 // Stats.ClockOffset; it may be read without the lock
	switching  bool         // see hideSwitch
	inRollback bool         // see countRollback

	stillTick  int64         // of the latest reading by observe
	stillSince time.Duration // realTime just after that tick was first read

	rollbacks, jumps uint64

	*timeSource
	layout *Layout
	onStep func() // is told of each new step, with the lock held
}

// advance brings w.tick up to date, given the cycle counter at the start of the call. If it is
// false, the clock may have done more than move on, and the call needs observe.
//
// It reads the wall clock, and the monotonic clock only now and then, because each read costs as
// much as the rest of a call. That hides no step forward: if the wall clock has moved by less than the
// limit since the last check, observe would follow it too. It can hide a step back that happens to
// land just after that check, until checkedUntil. IDs then have the wall clock's time, and still increase.
func (w *clockWatch) advance(cycles uint64) bool {
	var elapsed time.Duration
	if w.hostWall {
		elapsed = time.Duration(host.WallClock() - w.epoch)
	} else {
		elapsed = time.Duration(w.clock.Now().UnixNano() - w.epoch)
	}
	tick, left := w.ticks.divide(elapsed)
	if elapsed < 0 || tick < w.tick || elapsed > w.checkedUntil && !w.check(elapsed) {
		return false
	}
	w.tick, w.elapsed = tick, elapsed
	if r, ok := beginReuse(cycles, w.counted, left); ok {
		w.reuse = r
	}
	return true
}

// advanceToOpen is advance, and returns as much of a reading as it takes to open a tick.
func (w *clockWatch) advanceToOpen(cycles uint64) (now reading, ok bool) {
	now.cycles, now.counted, now.monotonic = cycles, w.counted, w.clock.Since(w.origin)
	// The two clocks disagree if a synctest bubble uses a generator from outside it. The tick would never end.
	ok = w.advance(cycles) && w.agrees(w.elapsed, now.monotonic)
	now.tick, now.elapsed = w.tick, w.elapsed
	if w.hostWall {
		now.elapsed += time.Microsecond // it was rounded down, and the open tick must not end late
	}
	return now, ok
}

// check reports whether a reading of the wall clock agrees with steady time.
func (w *clockWatch) check(elapsed time.Duration) bool {
	if !w.agrees(elapsed, w.clock.Since(w.origin)) {
		return false
	}
	w.checkedUntil = elapsed + w.uncheckedFor
	return true
}

func (w *clockWatch) agrees(elapsed, monotonic time.Duration) bool {
	return (elapsed - monotonic - w.bias).Abs() <= clockNoise
}

// observe reads the clock, notes any step, rollback or stall, and returns the time that IDs may be made from.
// With skipHold, it follows a step forward at once.
func (w *clockWatch) observe(lastTick int64, skipHold bool, t tolerance) (reading, error) {
	l, now := w.layout, w.read()
	w.chooseTime(&now, lastTick, skipHold, t)
	now.elapsed = l.elapsed(now.time)
	now.tick = l.tickAt(now.elapsed)
	invalid := l.checkTick(now.tick, now.time)

	w.countRollback(now.tick, lastTick)
	if now.tick != w.stillTick { // timed from after the reading, so that a pause cannot pass for a stall
		w.stillTick, w.stillSince = now.tick, realTime()
	}
	now.still = now.real - w.stillSince

	w.tick, w.elapsed, w.bias = now.tick, now.elapsed, l.elapsed(w.steady.zero)
	w.normal = !w.steady.inDoubt() && !w.inRollback && !w.switching && invalid == nil && !now.saturated()
	w.hostWall = host.HasWallClock && w.system && now.physical && w.ticksOnMicroseconds()
	w.uncheckedFor = min(t.jumpLimit, maxUnchecked)
	w.checkedUntil = now.elapsed + w.uncheckedFor
	w.reuse, w.counted = noReuse(now.cycles), now.counted
	return now, invalid
}

// ticksOnMicroseconds reports whether a time stays in its tick when it is rounded down to a microsecond.
func (w *clockWatch) ticksOnMicroseconds() bool {
	return w.layout.Tick%time.Microsecond == 0 && w.layout.Epoch.Nanosecond()%1000 == 0
}

// countRollback serves Stats.Rollbacks. A rollback begins when the tick falls, and counts once,
// however often the tick falls again before it is back at the last one used.
func (w *clockWatch) countRollback(tick, lastTick int64) {
	if tick < w.tick && !w.inRollback {
		w.inRollback = true
		w.rollbacks++
	}
	w.inRollback = w.inRollback && tick < lastTick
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
	now.counted = now.physical && w.cycles != nil
	now.steady = now.time
	// Half the noise, so that a difference which check refuses is always followed here.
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
// That is steady time during a step forward, or a step back that the server has overruled.
// Otherwise it is the wall clock.
func (w *clockWatch) chooseTime(now *reading, lastTick int64, skipHold bool, t tolerance) {
	l, c := w.layout, &w.steady
	tick := l.tickAt(l.elapsed(now.time))
	inLayout := 0 <= tick && tick < l.ticks()
	if c.zero.IsZero() {
		if !inLayout || now.saturated() { // so the first setting of a clock is no step
			return
		}
		c.zero, c.suspended = now.time.Add(-now.monotonic), w.suspended()
	}
	size := now.time.Sub(now.steady)
	blocked := c.stepBack.size < 0 && l.tickAt(l.elapsed(now.steady.Add(t.maxDrift))) < lastTick
	if c.update(comparison{size: size, monotonic: now.monotonic, inLayout: inLayout, blocked: blocked, skipHold: skipHold}, t) {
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
	now.time = w.hideSwitch(now.time, offset != 0, t.jumpLimit)
}

// hideSwitch keeps a switch between steady time and the wall clock from failing calls. The two never
// agree exactly: a clock that is set right after a glitch may be 30 ms behind steady time, which
// would be a rollback. So, around a switch, a time that is at most limit behind the latest tick is
// replaced by that tick. In effect time stands still until the clock has caught up.
//
// w.switching is set while IDs carry steady time, and after that until the wall clock has caught up.
func (w *clockWatch) hideSwitch(now time.Time, onSteady bool, limit time.Duration) time.Time {
	if w.switching || onSteady {
		latest := w.layout.start(w.tick)
		if gap := latest.Sub(now); 0 < gap && gap <= limit {
			w.switching = true
			return latest
		}
	}
	w.switching = onSteady
	return now
}
