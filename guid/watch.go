package guid

import (
	"fmt"
	"time"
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

// A clockWatch remembers enough of earlier readings to notice steps and stalls.
type clockWatch struct {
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

func newClockWatch(now reading) clockWatch {
	return clockWatch{tick: now.tick, stillTick: -1, trustedWall: now.wall, trustedMonotonic: now.monotonic}
}

// read reads the clock and changes nothing. The monotonic time comes before the wall time, so that
// preemption between the two can only shorten a window.
func (s *sequencer) read() reading {
	now := reading{monotonic: s.clock.Since(s.origin)}
	now.wall = s.clock.Now().Round(0)
	now.elapsed = s.layout.elapsed(now.wall)
	now.tick = s.layout.tickAt(now.elapsed)
	return now
}

// look returns a reading that IDs may be made from. Because mu is held, readings reach the watch
// in the order they were taken, and a slow goroutine cannot pass for a rollback.
func (s *sequencer) look() (reading, error) {
	now, w := s.read(), &s.watch
	if err := s.checkJump(now); err != nil {
		return now, err
	}
	if now.tick < w.tick && !w.behind {
		w.behind = true
		s.stats.Rollbacks++
	}
	if now.tick >= s.last.tick {
		w.behind = false
	}
	if !w.behind {
		w.trustedWall, w.trustedMonotonic = now.wall, now.monotonic
	}
	w.tick = now.tick
	return now, s.layout.checkTick(now.tick, now.wall)
}

// lookWaiting is look, with the real times that a wait is judged by. They are taken on either side
// of the look, so that a pause of this goroutine cannot pass for a stall of the clock.
func (s *sequencer) lookWaiting() (reading, error) {
	before, w := realTime(), &s.watch
	now, err := s.look()
	if now.tick != w.stillTick {
		w.stillTick, w.stillSince = now.tick, realTime()
	}
	now.real, now.still = before, before-w.stillSince
	return now, err
}

// checkJump is the guard of WithMaxForwardJump.
func (s *sequencer) checkJump(now reading) error {
	if s.jumpLimit == 0 {
		return nil
	}
	// A second monotonic reading keeps a pause in the middle of read from passing for a step.
	w, monotonic := &s.watch, s.clock.Since(s.origin)
	step := now.wall.Sub(w.trustedWall.Add(monotonic - w.trustedMonotonic))
	if step <= s.jumpLimit {
		w.jump = 0
		return nil
	}
	w.jump = min(w.jump, step)
	if step-w.jump > s.jumpLimit { // a new step, or another on top of it
		w.jump, w.jumpSince = step, monotonic
		s.stats.ForwardJumps++
	}
	if left := s.jumpHold - (monotonic - w.jumpSince); left > 0 {
		return fmt.Errorf("%w by %v; it will be trusted in %v", ErrClockJump, step, left)
	}
	w.jump, w.trustedWall, w.trustedMonotonic = 0, now.wall, now.monotonic
	return nil
}
