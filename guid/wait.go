package guid

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/benbjohnson/clock"
)

// Waits are slept and bounded on the system clock, whatever clock makes the IDs: a mock may never
// move, and its timers lose wake-ups.
var (
	systemClock  = clock.New()
	processStart = systemClock.Now()
)

func realTime() time.Duration { return systemClock.Since(processStart) }

const (
	minPause = time.Millisecond     // so that a clock frozen just short of a tick causes no spinning
	maxPause = 5 * time.Millisecond // so that a clock that steps during a wait is soon noticed
)

// patience bounds one call's wait.
type patience struct {
	maxGap   time.Duration // the longest fault to wait out
	limit    time.Duration // real time after which a fault or a stall ends the wait
	began    time.Duration // realTime just after the call's first reading, or its first fault
	deadline time.Duration // the context's, since began
	faulted  bool
}

func newPatience(ctx context.Context, maxGap, maxWait, tick time.Duration) patience {
	p := patience{maxGap: maxGap, limit: max(maxWait, 2*tick), began: realTime(), deadline: math.MaxInt64}
	if deadline, ok := ctx.Deadline(); ok {
		p.deadline = systemClock.Until(deadline)
	}
	return p
}

// check returns nil if the call should go on waiting for v, or else the call's error.
func (p *patience) check(v verdict, now reading) error {
	waited := max(now.real-p.began, 0)
	if v.fault != nil && !p.faulted { // time spent queueing under load does not count against a fault
		p.faulted, p.began, p.deadline, waited = true, p.began+waited, p.deadline-waited, 0
	}
	switch {
	case v.fault != nil && v.wait > 0 && v.wait > min(p.maxGap, p.deadline-waited):
		return v.fault
	case waited < p.limit:
		return nil
	case v.wait == 0 || now.still < p.limit:
		return v.fault
	}
	stall := fmt.Errorf("%w: it has read %s for %v", ErrClockStalled, stamp(now.wall), now.still.Round(time.Millisecond))
	if v.fault != nil {
		return fmt.Errorf("%w (%w)", stall, v.fault)
	}
	return stall
}

// pause sleeps towards the end of a wait, for no more than longest. The caller then looks again.
func pause(ctx context.Context, closed <-chan struct{}, wait, longest time.Duration) error {
	return sleep(ctx, closed, min(max(wait, minPause), longest))
}

func sleep(ctx context.Context, closed <-chan struct{}, d time.Duration) error {
	select {
	case <-systemClock.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-closed:
		return ErrClosed
	}
}
