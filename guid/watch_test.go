package guid_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/stepclock"
)

// sleepyClock is a host that can be suspended: its wall time goes on, and its monotonic time does not.
type sleepyClock struct {
	clock.Clock
	slept, stepped time.Duration
}

func (c *sleepyClock) Now() time.Time { return c.Clock.Now().Add(c.slept + c.stepped) }

func TestSuspendIsNoJumpAndExcusesNoLaterOne(t *testing.T) {
	mock := mockAt(time.Now())
	wall := &sleepyClock{Clock: mock}
	g := inUse(t, wall, guid.WithSuspended(func() time.Duration { return wall.slept }))
	for range 3 {
		wall.slept += 20 * day
		require.True(t, trueTime(t, g, wall, callNextID))
	}
	assert.Zero(t, g.Stats().ForwardJumps)
	wall.stepped = 2 * day
	assert.Equal(t, wall.stepped, g.Stats().ClockOffset)
	wall.slept += day
	assert.Equal(t, g.Layout().MinID(wall.Now().Add(-wall.stepped))|1<<12, next(t, g), "steady time counts a suspend too")
}

func TestEveryGlitchIsHeldThoughNoCallSeesTheClockReturn(t *testing.T) {
	for _, first := range []struct{ jump, lasts time.Duration }{{50 * day, time.Second}, {100 * 365 * day, 2 * time.Minute}} {
		synctest.Test(t, func(t *testing.T) {
			wall, truth := running(), running()
			g := inUse(t, wall)
			wall.Step(first.jump)
			require.True(t, trueTime(t, g, truth, callNextID))
			time.Sleep(first.lasts)
			wall.Step(-first.jump)
			time.Sleep(2 * time.Minute)
			wall.Step(50 * day)
			require.True(t, trueTime(t, g, truth, callNextID))
		})
	}
}

func TestTwoGlitchesAHoldApartAreNotOneLastingStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wall, truth := running(), running()
		g := inUse(t, wall)
		for range 3 {
			wall.Step(time.Hour)
			require.True(t, trueTime(t, g, truth, callNextID))
			time.Sleep(3 * time.Second)
			require.True(t, trueTime(t, g, truth, callNextID))
			wall.Step(-time.Hour)
			time.Sleep(56 * time.Second)
		}
	})
}

func TestGlitchesFailNoCallAndGiveNoFutureID(t *testing.T) {
	for name, start := range serverless {
		t.Run(name, func(t *testing.T) {
			forEach(t, allCalls, func(t *testing.T, c call) {
				wall, truth := running(), running()
				g := start(t, wall)
				for _, size := range []time.Duration{2 * time.Second, time.Hour, 50 * day, 200 * 365 * day} {
					for _, step := range []time.Duration{size, -size} {
						wall.Step(step)
						for i := range 40 { // longer than the directory's window, with quiet and busy ticks
							time.Sleep(100 * ms)
							for range 1 + i%2*10 {
								require.True(t, trueTime(t, g, truth, c))
							}
						}
						stats := g.Stats()
						assert.Equal(t, max(step, 0), stats.ClockOffset)
						assert.Zero(t, stats.Lead)
						require.NoError(t, stats.RenewalError)
					}
				}
			})
		})
	}
}

func TestBorrowedTicksDoNotMakeAGlitchTheEndOfARollback(t *testing.T) {
	mock := mockAt(t0)
	wall := stepclock.New(mock, 0)
	g := open(t, 5, wall, guid.WithLayout(small()), guid.WithMaxDrift(10*ms))
	mock.Add(2 * time.Hour)
	wall.Step(-time.Hour) // a correction, before any ID
	fill(t, g, 20)
	wall.Step(5 * time.Hour)
	mock.Add(ms)
	next(t, g)
	wall.Step(-5 * time.Hour)
	mock.Add(time.Second)
	require.NoError(t, g.Ready())
}

func TestNextAfterGoesBySteadyTimeInAGlitch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wall := running()
		g := inUse(t, wall)
		wall.Step(time.Hour)
		_, err := g.NextAfter(t.Context(), g.Layout().MinID(wall.Now()))
		require.ErrorIs(t, err, guid.ErrFutureID)
		id, err := g.NextAfter(t.Context(), compose(t, g.Layout(), 100*ms, 0, 0))
		require.NoError(t, err)
		assert.Equal(t, compose(t, g.Layout(), 100*ms, 1, 0), id)
	})
}

// A pausingClock is preempted for an hour at one of its readings.
type pausingClock struct {
	*clock.Mock
	readings int // until the pause
}

func (c *pausingClock) pause() {
	if c.readings--; c.readings == 0 {
		c.Add(time.Hour)
	}
}

func (c *pausingClock) Now() time.Time                  { c.pause(); return c.Mock.Now() }
func (c *pausingClock) Since(t time.Time) time.Duration { c.pause(); return c.Mock.Since(t) }

func TestPauseBetweenReadingsIsNoStep(t *testing.T) {
	for at := 1; at <= 6; at++ {
		wall := &pausingClock{Mock: mockAt(t0)}
		g := inUse(t, wall)
		wall.readings = at
		for range 3 {
			require.NoError(t, g.Ready())
			require.True(t, trueTime(t, g, wall.Mock, callNextID))
		}
		require.Negative(t, wall.readings)
		assert.Zero(t, g.Stats().ForwardJumps)
	}
}

func TestFirstSettingOfAClockIsNoJump(t *testing.T) {
	wall := stepclock.New(clock.NewMock(), 0)
	g := open(t, 1, wall)
	require.ErrorIs(t, g.Ready(), guid.ErrBeforeEpoch)
	wall.Step(t0.Sub(wall.Now()))
	assert.Equal(t, compose(t, g.Layout(), 0, 1, 0), next(t, g))
}

func TestNewJumpLimitHoldsFromTheFirstCall(t *testing.T) {
	wall := stepclock.New(mockAt(t0), 0)
	require.NoError(t, inUse(t, wall).Close())
	g := open(t, 1, wall, guid.WithMaxForwardJump(10*ms, time.Minute))
	wall.Step(20 * ms)
	assert.Equal(t, compose(t, g.Layout(), 0, 1, 1), next(t, g))
}

func TestReadyReportsAStallButNotLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mock := mockAt(t0)
		g := open(t, 1, mock, guid.WithLayout(small()))
		fill(t, g, 4)
		require.NoError(t, g.Ready())
		time.Sleep(time.Second)
		require.ErrorIs(t, g.Ready(), guid.ErrClockStalled)
		mock.Add(ms)
		require.NoError(t, g.Ready())
		assert.Equal(t, guid.Stats{Issued: 4}, g.Stats())
		require.NoError(t, g.Close())
		require.ErrorIs(t, g.Ready(), guid.ErrClosed)
		require.ErrorIs(t, new(guid.GUID).Ready(), guid.ErrClosed)
	})
}

func TestCallCancelledInARollbackNamesBoth(t *testing.T) {
	forEach(t, patientCalls, func(t *testing.T, c call) {
		mock := mockAt(t0)
		g := open(t, 1, mock)
		next(t, g)
		mock.Add(-100 * ms)
		ctx, cancel := context.WithCancel(t.Context())
		waiting := start(ctx, g, c)
		cancel()
		err := (<-waiting).err
		require.ErrorIs(t, err, context.Canceled)
		require.ErrorIs(t, err, guid.ErrClockRollback)
	})
}
