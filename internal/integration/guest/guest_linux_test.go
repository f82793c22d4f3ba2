package guest

import (
	"errors"
	"fmt"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
)

// glitch is a fault in which the clock is off by step for a while, so many times.
func glitch(step, lasting time.Duration, times int) func(*testing.T) {
	return func(t *testing.T) {
		for range times {
			stepClock(t, step)
			time.Sleep(lasting)
			stepClock(t, -step)
			time.Sleep(10 * time.Millisecond)
		}
	}
}

func TestGlitchForwardCostsNothing(t *testing.T) {
	runInGuest(t, func() {
		for _, c := range []struct {
			step, lasting time.Duration
			times         int
		}{
			{time.Hour, 3 * time.Second, 1},
			{time.Hour, 10 * time.Millisecond, 30},
			{2 * time.Second, time.Second, 1},
			{100 * time.Second, 5 * time.Second, 1},
			{48 * time.Hour, time.Second, 1},
			{100 * 365 * 24 * time.Hour, time.Second, 1}, // past the layout's end
		} {
			trial{step: c.step, fault: glitch(c.step, c.lasting, c.times), want: []string{trueTime}}.
				run(t, fmt.Sprintf("%v for %v", c.step, c.lasting))
		}
		trial{step: time.Hour, want: []string{trueTime}, fault: func(t *testing.T) {
			stepClock(t, time.Hour)
			time.Sleep(time.Second)
			stepClock(t, -time.Hour-slack/2)
		}}.run(t, "1h, then set back a little too far")
	})
}

func TestLastingStepForwardIsFollowedAfterTheHold(t *testing.T) {
	const hold = 3 * time.Second
	runInGuest(t, func() {
		trial{
			step: time.Hour, hold: hold, opts: []guid.Option{guid.WithMaxForwardJump(time.Second, hold)},
			fault: func(t *testing.T) { stepClock(t, time.Hour); time.Sleep(hold + time.Second) },
			want:  []string{trueTime, steppedTime},
		}.run(t, "1h")
	})
}

func TestStepBackFailsCallsUntilTheClockPassesTheLastID(t *testing.T) {
	const step = -3 * time.Second
	runInGuest(t, func() {
		trial{step: -time.Hour, fault: glitch(-time.Hour, 3*time.Second, 1), want: []string{trueTime, rollback, trueTime}}.run(t, "1h for 3s")
		trial{
			step:  step,
			fault: func(t *testing.T) { stepClock(t, step); time.Sleep(-step) },
			want:  []string{trueTime, rollback, steppedTime},
		}.run(t, "3s for good")
	})
}

func TestSuspendIsFollowedAtOnce(t *testing.T) {
	runInGuest(t, func() {
		mount(t, "sys", "/sys", "sysfs", "")
		trial{now: time.Now, want: []string{trueTime}, fault: func(t *testing.T) {
			before := time.Now()
			suspend(t, 6*time.Second) // longer than the directory's window
			uncounted := time.Since(before.Round(0)) - time.Since(before)
			require.Greater(t, uncounted, time.Second, "the monotonic clock must have missed enough to pass for a step")
		}}.run(t, "6s")
	})
}

// Each boot has the same one worker, and a clock that is set back to the first ID of the boot before.
func TestPowerCutAndAnEarlierClockReuseNoTick(t *testing.T) {
	if inGuest() {
		printIDs(t)
		return
	}
	m, clock := newMachine(t), time.Now()
	var last time.Time
	// The cuts fall before the first renewal, about at one, and after the first reservation has run out.
	for boot, lasting := range []time.Duration{200, 200, 1000, 4500, 2000, 0} {
		ids := 0
		for line := range m.boot(t, "CLOCK="+clock.Format(time.RFC3339Nano)) {
			var id guid.ID
			if id.UnmarshalText([]byte(line)) != nil {
				t.Log(line)
				continue
			}
			parts, err := guid.Standard().Decode(id)
			require.NoError(t, err)
			require.True(t, parts.Time.After(last), "boot %d used the tick %v after %v", boot, parts.Time, last)
			if last, ids = parts.Time, ids+1; ids == 1 {
				clock = last
			}
			if last.Sub(clock) >= lasting*time.Millisecond {
				break
			}
		}
		t.Logf("boot %d: %d ticks, from %v", boot, ids, clock)
	}
}

// printIDs is the guest's side of a power cut. It prints at most one ID a tick, until the cut.
func printIDs(t *testing.T) {
	mountDisk(t)
	clock, err := time.Parse(time.RFC3339Nano, os.Getenv("CLOCK"))
	require.NoError(t, err)
	stepClock(t, time.Until(clock))
	store, err := filestore.New("/tmp/workers", 7, 7)
	require.NoError(t, err)
	g, err := guid.Acquire(t.Context(), store)
	for ; errors.Is(err, guid.ErrClockRollback); time.Sleep(100 * time.Millisecond) {
		g, err = guid.Acquire(t.Context(), store)
	}
	require.NoError(t, err)
	c := caller{now: time.Now, g: g, used: new(sync.Map)}
	for ; ; time.Sleep(time.Millisecond) {
		require.Equal(t, trueTime, c.outcome())
		fmt.Println(c.last)
	}
}
