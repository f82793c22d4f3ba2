package guid

import "time"

// A steadyClock tells a step of the wall clock from time passing, and decides which steps to follow.
//
// Its steady time is the last wall-clock reading that it followed, plus the monotonic time since,
// suspends included. To follow a step is to move steady time to the wall clock. A step that is soon
// undone is a glitch. If IDs followed a glitch forward, every call would fail from the moment that it
// ended until the clock got there again.
//
// So these rules serve availability and true timestamps. IDs stay unique whichever time is chosen,
// because [decide] never goes below the last ID.
//
// After each update, steady time plus step.size is the wall clock. The one exception is a wall clock
// outside the layout's lifetime, which is never followed.
type steadyClock struct {
	zero      time.Time     // steady time at monotonic time 0; unset until the first valid reading
	suspended time.Duration // the host's time asleep that zero allows for
	hasServer bool          // a server's clock, not the hold, decides whether a step is followed
	step      step          // the one that is not being followed

	// These are used only with no server.
	inHold      bool          // step will be followed if it lasts
	lastForward time.Duration // the size of the latest step that was followed after its hold
	stepBack    step          // one that was followed, and may yet turn out to be a glitch
	mayReturn   bool          // stepBack was not itself the return from lastForward
}

// A step is a difference of more than the limit between the wall clock and steady time.
// The zero step is none.
type step struct {
	size      time.Duration // the wall clock less steady time
	least     time.Duration // the smallest that size has been
	since     time.Duration // monotonic time when it was first seen
	overruled bool          // the server has agreed with steady time
}

// A comparison is what one reading shows about the wall clock and steady time.
type comparison struct {
	size      time.Duration // the wall clock less steady time
	monotonic time.Duration
	inLayout  bool // the wall clock is within the layout's lifetime
	blocked   bool // steady time is so far before the last ID that calls would fail on it
	skipHold  bool // a step forward is to be followed at once
}

// at returns the steady time of a wall reading that was taken between two monotonic ones. It picks
// the moment that makes the smallest step, so that a pause between the readings cannot pass for one.
func (c *steadyClock) at(wall time.Time, before, after time.Duration) time.Time {
	earliest, latest := c.zero.Add(min(before, after)), c.zero.Add(max(before, after)) // a mock can move back
	switch {
	case wall.Before(earliest):
		return earliest
	case wall.After(latest):
		return latest
	}
	return wall
}

// addSuspend moves steady time on by as much as the host's total time asleep has grown.
func (c *steadyClock) addSuspend(total time.Duration) {
	if total > c.suspended {
		c.zero, c.suspended = c.zero.Add(total-c.suspended), total
	}
}

// update follows as much of the difference as it may, and leaves the rest in c.step.
// It reports whether it has found a new step.
func (c *steadyClock) update(now comparison, t tolerance) (isNew bool) {
	if c.hasServer {
		return c.updateWithServer(now, t)
	}
	return c.updateWithoutServer(now, t)
}

// updateWithServer follows a difference within the limit. A larger one, in either direction, is
// left for [steadyClock.settle].
func (c *steadyClock) updateWithServer(now comparison, t tolerance) (isNew bool) {
	if t.withinLimit(now.size) {
		c.believe(now)
		return false
	}
	return c.noteStep(now, t)
}

// updateWithoutServer has only the passing of time to judge by. Its cases are, in order:
//
//  1. The clock is returning from a step back. That much is followed at once.
//  2. A difference within the limit is followed.
//  3. A step back is followed, since otherwise a clock that had been ahead could never be corrected.
//     It is remembered for case 1.
//  4. A step forward is followed once it has lasted for the hold. If it has grown meanwhile, the
//     growth is a step of its own.
func (c *steadyClock) updateWithoutServer(now comparison, t tolerance) (isNew bool) {
	now.size -= c.undoStepBack(now, t)
	c.inHold = false
	switch {
	case t.withinLimit(now.size):
		c.believe(now)
		return false
	case now.size < 0:
		if c.believe(now); now.inLayout {
			c.stepBack = step{size: c.stepBack.size + now.size, since: now.monotonic}
			c.mayReturn, c.lastForward = !t.withinLimit(now.size+c.lastForward), 0
		}
		return false
	}
	isNew = c.noteStep(now, t)
	if now.inLayout && (now.skipHold || now.monotonic-c.step.since >= t.jumpHold) {
		now.size, c.lastForward = now.size-c.step.least, c.step.least
		if c.follow(c.step.least); t.withinLimit(now.size) {
			c.follow(now.size)
		} else {
			c.noteStep(now, t)
		}
	}
	c.inHold = now.inLayout && c.step.size > 0
	return isNew
}

// undoStepBack follows the part of a step forward that undoes an earlier step back, and returns it.
//
// A step forward counts as that if the two are of about one size, or if calls are still failing
// from the step back. Once calls work and the hold has passed, the step back was a correction, and
// is forgotten. One that only ended an earlier step forward is forgotten as soon as calls work, or it
// would excuse the next glitch of that size.
func (c *steadyClock) undoStepBack(now comparison, t tolerance) (undone time.Duration) {
	if corrected := !c.mayReturn || now.monotonic-c.stepBack.since >= t.jumpHold; corrected && !now.blocked {
		c.forgetStepBack()
	}
	forward := now.size > 0 && !t.withinLimit(now.size)
	sameSize := t.withinLimit(now.size + c.stepBack.size)
	if returns := c.stepBack.size < 0 && forward && (sameSize || now.blocked); !returns {
		return 0
	}
	undone = min(now.size, -c.stepBack.size)
	c.follow(undone)
	if c.stepBack.size += undone; t.withinLimit(c.stepBack.size) {
		c.forgetStepBack()
	}
	return undone
}

func (c *steadyClock) forgetStepBack() { c.stepBack = step{} }

// useServer chooses the rules. Until Acquire has a lease, those for no server apply.
func (c *steadyClock) useServer(hasServer bool) {
	if c.hasServer = hasServer; hasServer {
		c.forgetStepBack()
	}
}

// noteStep records a step that is not followed, and reports whether it differs from the last one.
// A step that only changes its size keeps its age, so that repeated corrections cannot put off the
// end of the hold for ever. But what the server said of the old size does not hold for the new one.
func (c *steadyClock) noteStep(now comparison, t tolerance) (isNew bool) {
	resized := !t.withinLimit(now.size - c.step.size)
	begins := c.step.size == 0 || (now.size > 0) != (c.step.size > 0) || resized && c.step.overruled
	if begins {
		c.step = step{least: now.size, since: now.monotonic}
	}
	c.step.size, c.step.least = now.size, min(now.size, c.step.least)
	return begins || resized
}

// believe makes the wall clock the time of IDs. Outside the layout calls fail on it, and steady
// time stays where it was, for the clock to return to.
func (c *steadyClock) believe(now comparison) {
	if c.step = (step{}); now.inLayout {
		c.follow(now.size)
	}
}

func (c *steadyClock) follow(size time.Duration) { c.zero, c.step = c.zero.Add(size), step{} }

// settle follows or overrules the step, given that the server's clock is ahead of steady time by
// between least and most. The server agrees with the nearer of the two times. An answer that took
// too long to say which that is settles nothing.
func (c *steadyClock) settle(least, most time.Duration) {
	size := c.step.size
	agrees := func(server time.Duration) bool { return size > 0 && server > size/2 || size < 0 && server < size/2 }
	switch {
	case size == 0 || agrees(least) != agrees(most):
	case agrees(least):
		c.follow(size)
	default:
		c.step.overruled = true
	}
}

// inDoubt reports whether there is a step, or a step back that may yet be undone.
func (c *steadyClock) inDoubt() bool { return c.step.size != 0 || c.stepBack.size != 0 }
