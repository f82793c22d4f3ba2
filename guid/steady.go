package guid

import "time"

// A steadyClock tells a step of the wall clock from time passing. Its steady time is the last
// wall-clock reading that it followed, plus the monotonic time since, suspends included.
type steadyClock struct {
	zero      time.Time     // steady time at monotonic time 0; unset until the first valid reading
	suspended time.Duration // the host's time asleep that zero allows for
	hasServer bool          // a server's clock, not the hold, decides whether a step is followed
	step      step          // the one that is not being followed
	rollback  step          // one back that was followed, and that may yet turn out to be a glitch
}

// A step is a difference of more than the limit between the wall clock and steady time.
// The zero step is none.
type step struct {
	size      time.Duration // the wall clock less steady time
	least     time.Duration // the smallest that size has been
	since     time.Duration // monotonic time when it was first seen
	overruled bool          // the server has agreed with steady time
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

// update is the rule for steps. Given that the wall clock is ahead of steady time by size, it follows
// as much of that as it may, and leaves the rest in c.step. It reports whether that step is new.
// A wall time outside the layout is not valid, and is never followed. behind says that a rollback has
// left steady time so far before the last ID that calls would fail on it.
func (c *steadyClock) update(size, monotonic time.Duration, valid, behind bool, t tolerance) (isNew bool) {
	small := func(d time.Duration) bool { return t.jumpLimit == 0 || d.Abs() <= t.jumpLimit }
	switch {
	case !valid && (small(size) || size < 0 && !c.hasServer):
		c.step = step{}
		return false
	case small(size):
		c.follow(size)
		return false
	case size < 0 && !c.hasServer:
		c.follow(size)
		c.rollback = step{size: c.rollback.size + size, since: monotonic}
		return false
	case c.rollback.size < 0 && (behind || small(size+c.rollback.size)): // the clock has come back
		undone := min(size, -c.rollback.size)
		c.follow(undone)
		if c.rollback.size += undone; small(c.rollback.size) {
			c.rollback = step{}
		}
		return c.update(size-undone, monotonic, valid, behind, t)
	}
	isNew = !small(size - c.step.size)
	if c.step.size == 0 || (size > 0) != (c.step.size > 0) || isNew && c.step.overruled { // the server must judge it afresh
		c.step, isNew = step{least: size, since: monotonic}, true
	}
	c.step.size, c.step.least = size, min(size, c.step.least)
	if least := c.step.least; valid && !c.hasServer && monotonic-c.step.since >= t.jumpHold {
		c.follow(least) // only that much has lasted; any more is a step of its own
		c.update(size-least, monotonic, valid, behind, t)
	}
	return isNew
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

// inDoubt reports whether there is a step, or a rollback that may yet be undone.
func (c *steadyClock) inDoubt() bool { return c.step.size != 0 || c.rollback.size != 0 }
