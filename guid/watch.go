package guid

import (
	"cmp"
	"fmt"
	"time"

	"github.com/benbjohnson/clock"
)

// A timeSource is a generator's clock, with what the host adds to it. It never changes.
type timeSource struct {
	clock     clock.Clock
	origin    time.Time            // monotonic readings count from here
	cycles    func() uint64        // the cycle counter; nil unless it is steady and the clock is the system's
	suspended func() time.Duration // how long the host has slept
}

// A reading is what the generator's clock showed at one moment.
type reading struct {
	cycles    uint64        // the cycle counter, if there is one
	monotonic time.Duration // since the source's origin
	wall      time.Time
	elapsed   time.Duration // wall, since the epoch
	tick      int64
	physical  bool // the host's own time, in step with its counter: not a synctest bubble's, say

	// For waits only: observe leaves these at 0.
	real  time.Duration // realTime just before the reading
	still time.Duration // real time for which the tick is known not to have changed
}

// A clockWatch reads a sequencer's clock, and remembers enough to notice steps and stalls.
// The sequencer's lock guards it, so its readings are in order, and a slow goroutine cannot pass for
// a rollback.
type clockWatch struct {
	tick int64 // of the latest reading

	// A step that is over the limit moves the wall clock by more than the limit. So the guard has
	// nothing to check for skipFor after skipFrom, which is the checkpoint as time since the epoch.
	skipFrom, skipFor time.Duration

	// A forward step is measured from the checkpoint: a recent reading that was not refused, behind
	// or outside the layout. So neither the end of a rollback nor the first setting of a clock is a jump.
	checkpoint       time.Time
	checkpointUptime time.Duration

	behind    bool          // the clock stepped back and has not yet reached the last tick used
	jump      time.Duration // size of the step being refused, or 0
	jumpSince time.Duration // uptime when it was first seen

	stillTick  int64         // of the latest reading by a waiter
	stillSince time.Duration // realTime just after a waiter first read it

	rollbacks, jumps uint64

	*timeSource
	layout       *Layout
	observeAgain func() // takes the lock, and observes
}

func newClockWatch(source *timeSource, l *Layout, t tolerance, observeAgain func()) clockWatch {
	w := clockWatch{timeSource: source, layout: l, observeAgain: observeAgain, tick: -1, stillTick: -1}
	_, _ = w.observe(-1, t) // sets the checkpoint; calls will meet any fault themselves
	return w
}

// read reads the clock and changes nothing. Each source is read before the one that it stands in
// for, so that preemption between them can only close an open tick early.
func (w *clockWatch) read() (now reading) {
	if w.cycles != nil {
		now.cycles = w.cycles()
	}
	now.monotonic = w.clock.Since(w.origin)
	wall := w.clock.Now()
	now.wall = wall.Round(0)
	now.physical = wall != now.wall // only == shows a monotonic part
	now.elapsed = w.layout.elapsed(now.wall)
	now.tick = w.layout.tickAt(now.elapsed)
	return now
}

func (w *clockWatch) skipStepCheck(elapsed time.Duration) bool {
	return uint64(elapsed-w.skipFrom) < uint64(w.skipFor)
}

// observeIfSteady is observe, for a reading that shows a clock which has simply moved on. For any other reading,
// such as one that is stale, it changes nothing and is false.
func (w *clockWatch) observeIfSteady(elapsed time.Duration, tick int64) bool {
	if !w.skipStepCheck(elapsed) || tick < w.tick {
		return false
	}
	w.tick = tick
	return true
}

// observe reads the clock, notes any step, and returns a reading that IDs may be made from.
func (w *clockWatch) observe(lastTick int64, t tolerance) (reading, error) {
	now := w.read()
	invalid := w.layout.checkTick(now.tick, now.wall)
	if w.observeIfSteady(now.elapsed, now.tick) {
		return now, invalid
	}
	w.skipFor = 0
	var suspended time.Duration
	if now.physical {
		suspended = w.suspended()
	}
	// A second monotonic reading keeps a pause in the middle of read from passing for a step.
	if err := w.checkJump(now.wall, w.clock.Since(w.origin)+suspended, t); err != nil {
		return now, err
	}
	if now.tick < w.tick && !w.behind {
		w.behind = true
		w.rollbacks++
	}
	w.tick, w.behind = now.tick, w.behind && now.tick < lastTick
	if !w.behind && invalid == nil {
		w.jump, w.checkpoint, w.checkpointUptime = 0, now.wall, now.monotonic+suspended
		// Steps that go unchecked add up, so this is a small part of the limit.
		w.skipFrom, w.skipFor = now.elapsed, min(cmp.Or(t.jumpLimit, defaultJumpLimit), defaultJumpLimit)/16
	}
	return now, invalid
}

// observeTimed is observe, with the real times that a wait is judged by. They are taken on either side
// of the reading, so that a pause of this goroutine cannot pass for a stall of the clock.
func (w *clockWatch) observeTimed(lastTick int64, t tolerance) (reading, error) {
	before := realTime()
	now, err := w.observe(lastTick, t)
	if now.tick != w.stillTick {
		w.stillTick, w.stillSince = now.tick, realTime()
	}
	now.real, now.still = before, before-w.stillSince
	return now, err
}

// recheck makes the next reading check for a step, as a new tolerance needs.
func (w *clockWatch) recheck() { w.skipFor = 0 }

// checkJump is the guard of WithMaxForwardJump. Uptime is monotonic time with suspends counted in.
func (w *clockWatch) checkJump(wall time.Time, uptime time.Duration, t tolerance) error {
	step := wall.Sub(w.checkpoint.Add(uptime - w.checkpointUptime))
	if t.jumpLimit == 0 || w.checkpoint.IsZero() || step <= t.jumpLimit {
		w.jump = 0
		return nil
	}
	if (step - w.jump).Abs() > t.jumpLimit { // a new step, or another after it
		w.jump, w.jumpSince = step, uptime
		w.jumps++
		// Without a reading when the hold ends, a second glitch could pass for this one having lasted.
		systemClock.AfterFunc(t.jumpHold, w.observeAgain)
	}
	if remaining := t.jumpHold - (uptime - w.jumpSince); remaining > 0 {
		return fmt.Errorf("%w by %v; it will be trusted in %v", ErrClockJump, step, remaining)
	}
	return nil
}
