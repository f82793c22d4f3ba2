package guid

import "time"

// A steadyClock tells a step of the wall clock from time passing. Its steady time is the last
// wall-clock reading that it trusted, plus the monotonic time since, suspends included.
type steadyClock struct {
	zero      time.Time     // steady time at monotonic time 0; unset until a reading has been trusted
	suspended time.Duration // the host's time asleep that zero allows for
	step      step
}

// A step is a difference of more than the limit between the wall clock and steady time.
// The zero step is none.
type step struct {
	size      time.Duration // the wall clock less steady time
	since     time.Duration // monotonic time when it was first seen at about this size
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

// noteStep records the present difference, and reports whether it is a new step.
func (c *steadyClock) noteStep(size, monotonic, limit time.Duration) (isNew bool) {
	if limit == 0 || size.Abs() <= limit {
		c.step = step{}
		return false
	}
	if isNew = c.step.size == 0 || size > 0 != (c.step.size > 0) || (size-c.step.size).Abs() > limit; isNew {
		c.step.since = monotonic
	}
	c.step.size = size
	return isNew
}

// follow makes the wall clock steady time, given the difference between them.
func (c *steadyClock) follow(size time.Duration) { c.zero, c.step = c.zero.Add(size), step{} }

// settle follows or overrules the step, given that the server's clock is ahead of steady time by
// between least and most. The server agrees with the nearer of the two times. An answer that took
// too long to say which that is settles nothing.
func (c *steadyClock) settle(least, most time.Duration) {
	switch size := c.step.size; {
	case size == 0 || least > size/2 != (most > size/2):
	case least > size/2 == (size > 0):
		c.follow(size)
	default:
		c.step.overruled = true
	}
}
