package guid

import (
	"fmt"
	"time"

	"github.com/benbjohnson/clock"
)

// A reading is one look at the generator's clock.
type reading struct {
	monotonic time.Duration // since the sequencer's origin
	wall      time.Time
	elapsed   time.Duration // wall, since the epoch
	tick      int64

	// For waits only: look leaves these at 0.
	real  time.Duration // realTime just before the look
	still time.Duration // real time for which the tick is known not to have changed
}

// A clockWatch reads a sequencer's clock, and remembers enough to notice steps and stalls.
// The sequencer's lock guards it, so readings reach it in the order they were taken, and a slow
// goroutine cannot pass for a rollback.
type clockWatch struct {
	clock  clock.Clock
	origin time.Time // monotonic readings count from here
	layout *Layout

	rollbacks, jumps uint64

	tick   int64 // of the latest reading
	behind bool  // the clock stepped back and has not yet reached the last tick used

	stillTick  int64         // of the latest reading by a waiter
	stillSince time.Duration // realTime just after a waiter first read it

	// A forward step is measured from here: the latest reading that was neither refused nor behind.
	// So the end of a rollback does not count as a jump.
	trustedWall      time.Time
	trustedMonotonic time.Duration

	jump      time.Duration // size of the step being refused, or 0
	jumpSince time.Duration // monotonic time when it was first seen
}

func newClockWatch(c clock.Clock, origin time.Time, l *Layout) clockWatch {
	w := clockWatch{clock: c, origin: origin, layout: l, stillTick: -1}
	now := w.read()
	w.tick, w.trustedWall, w.trustedMonotonic = now.tick, now.wall, now.monotonic
	return w
}

// read reads the clock and changes nothing. The monotonic time comes before the wall time, so that
// preemption between the two can only close an open tick early.
func (w *clockWatch) read() reading {
	now := reading{monotonic: w.clock.Since(w.origin)}
	now.wall = w.clock.Now().Round(0)
	now.elapsed = w.layout.elapsed(now.wall)
	now.tick = w.layout.tickAt(now.elapsed)
	return now
}

// look returns a reading that IDs may be made from.
func (w *clockWatch) look(lastTick int64, t tolerance) (reading, error) {
	now := w.read()
	if err := w.checkJump(now, t); err != nil {
		return now, err
	}
	if now.tick < w.tick && !w.behind {
		w.behind = true
		w.rollbacks++
	}
	if now.tick >= lastTick {
		w.behind = false
	}
	if !w.behind {
		w.trustedWall, w.trustedMonotonic = now.wall, now.monotonic
	}
	w.tick = now.tick
	return now, w.layout.checkTick(now.tick, now.wall)
}

// lookWaiting is look, with the real times that a wait is judged by. They are taken on either side
// of the look, so that a pause of this goroutine cannot pass for a stall of the clock.
func (w *clockWatch) lookWaiting(lastTick int64, t tolerance) (reading, error) {
	before := realTime()
	now, err := w.look(lastTick, t)
	if now.tick != w.stillTick {
		w.stillTick, w.stillSince = now.tick, realTime()
	}
	now.real, now.still = before, before-w.stillSince
	return now, err
}

// checkJump is the guard of WithMaxForwardJump.
func (w *clockWatch) checkJump(now reading, t tolerance) error {
	if t.jumpLimit == 0 {
		return nil
	}
	// A second monotonic reading keeps a pause in the middle of read from passing for a step.
	monotonic := w.clock.Since(w.origin)
	step := now.wall.Sub(w.trustedWall.Add(monotonic - w.trustedMonotonic))
	if step <= t.jumpLimit {
		w.jump = 0
		return nil
	}
	w.jump = min(w.jump, step)
	if step-w.jump > t.jumpLimit { // a new step, or another on top of it
		w.jump, w.jumpSince = step, monotonic
		w.jumps++
	}
	if left := t.jumpHold - (monotonic - w.jumpSince); left > 0 {
		return fmt.Errorf("%w by %v; it will be trusted in %v", ErrClockJump, step, left)
	}
	w.jump, w.trustedWall, w.trustedMonotonic = 0, now.wall, now.monotonic
	return nil
}
