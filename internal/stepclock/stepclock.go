// Package stepclock is a clock for tests whose wall time can step while its monotonic time runs on,
// as on a real host. A clock.Mock alone cannot show that, because its Since is its wall time.
package stepclock

import (
	"sync/atomic"
	"time"

	"github.com/benbjohnson/clock"
)

// Clock is another clock, mock or real, with an offset on its wall time.
type Clock struct {
	clock.Clock
	born   time.Time
	offset atomic.Int64
}

// New returns a clock that reads offset later than base.
func New(base clock.Clock, offset time.Duration) *Clock {
	c := &Clock{Clock: base, born: base.Now()}
	c.Step(offset)
	return c
}

// Step moves the wall time, and not the monotonic time.
func (c *Clock) Step(d time.Duration) { c.offset.Add(int64(d)) }

// Now returns the wall time.
func (c *Clock) Now() time.Time { return c.Clock.Now().Round(0).Add(time.Duration(c.offset.Load())) }

// Since returns the monotonic time from a fixed point. A generator uses only its differences.
func (c *Clock) Since(time.Time) time.Duration { return c.Clock.Since(c.born) }
