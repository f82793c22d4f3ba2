package guid_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/guidtest"
	"github.com/snowguid/snowguid/internal/stepclock"
)

// serverless has a way to start each kind of generator that has no server, and has issued an ID.
var serverless = map[string]func(*testing.T, clock.Clock) *guid.GUID{
	"NewGUID": func(t *testing.T, c clock.Clock) *guid.GUID { return inUse(t, c) },
	"reopened": func(t *testing.T, c clock.Clock) *guid.GUID {
		require.NoError(t, inUse(t, c).Close())
		time.Sleep(5 * time.Second)
		return open(t, 1, c)
	},
	"directory": func(t *testing.T, c clock.Clock) *guid.GUID {
		g := acquire(t, newStore(t, t.TempDir(), 0, 0), c)
		next(t, g)
		return g
	},
}

func TestHoldCountsFromTheStepThoughNoCallSeesIt(t *testing.T) {
	for name, start := range serverless {
		t.Run(name, func(t *testing.T) {
			forEach(t, allCalls, func(t *testing.T, c call) {
				wall := running()
				g := start(t, wall)
				time.Sleep(ms)
				wall.Step(8 * time.Hour)
				time.Sleep(62 * time.Second)
				require.True(t, trueTime(t, g, wall, c))
				_, err := g.NextAfter(t.Context(), g.Layout().MinID(wall.Now().Add(-ms)))
				require.NoError(t, err)
			})
		})
	}
}

func TestIdleGeneratorFollowsACorrectionInRealTime(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for the generator's timer")
	}
	t.Parallel()
	wall := &countingClock{Clock: running()}
	g := inUse(t, wall, guid.WithMaxForwardJump(time.Second, time.Second))
	wall.Clock.(*stepclock.Clock).Step(8 * time.Hour)
	looks := wall.looks.Load()
	require.Eventually(t, func() bool { return wall.looks.Load() > looks }, time.Minute, 10*ms)
	time.Sleep(1100 * ms)
	require.True(t, trueTime(t, g, wall, callNextID))
}

func TestClosedGeneratorStopsReadingTheClock(t *testing.T) {
	for name, start := range serverless {
		synctest.Test(t, func(t *testing.T) {
			wall := running()
			counted := &countingClock{Clock: wall}
			g := start(t, counted)
			wall.Step(-day)
			require.ErrorIs(t, g.Ready(), guid.ErrClockRollback)
			require.NoError(t, g.Close())
			before := counted.looks.Load()
			time.Sleep(time.Minute)
			assert.Equal(t, before, counted.looks.Load(), name)
		})
	}
}

func TestReopeningStartsNoSecondTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		counted := &countingClock{Clock: running()}
		for range 100 {
			require.NoError(t, inUse(t, counted).Close())
		}
		open(t, 1, counted)
		before := counted.looks.Load()
		time.Sleep(61 * time.Second)
		assert.EqualValues(t, 30, counted.looks.Load()-before)
	})
}

// A bubble reports a deadlock only if it has no timer left.
func TestOpenGeneratorLeavesABubbleIdle(t *testing.T) {
	for name, start := range map[string]func(*testing.T) *guid.GUID{
		"the bubble's clock": inBubble,
		"a mock":             func(t *testing.T) *guid.GUID { return open(t, 1, mockAt(t0)) },
		"an embedded mock":   func(t *testing.T) *guid.GUID { return open(t, 1, &pausingClock{Mock: mockAt(t0)}) },
		"guidtest":           func(t *testing.T) *guid.GUID { return guidtest.New(t) },
	} {
		synctest.Test(t, func(t *testing.T) {
			g := start(t)
			next(t, g)
			assert.False(t, guid.IsPolling(g), name)
		})
	}
}

// The host boots ten minutes behind, and its clock is corrected before the first call.
func TestLateClockThatIsCorrectedBeforeTheFirstIDRepeatsNothing(t *testing.T) {
	for drift, seen := range map[time.Duration]bool{0: false, 20 * time.Second: false, 30 * time.Second: true} {
		forEach(t, allCalls, func(t *testing.T, c call) {
			opts := []guid.Option{guid.WithLayout(small()), guid.WithMaxDrift(drift), guid.AsSystemClock()}
			previous := open(t, 1, running(), opts...)
			last := fill(t, previous, 100)[99]
			require.NoError(t, previous.Close())

			wall := stepclock.New(clock.New(), time.Until(t0)+time.Second-10*time.Minute)
			g := open(t, 1, wall, opts...)
			time.Sleep(5 * time.Second)
			wall.Step(10 * time.Minute)
			if seen {
				require.NoError(t, g.Ready())
			}
			id, err := c(g, t.Context())
			require.NoError(t, err)
			assert.Greater(t, id, last)
		})
	}
}

func TestGlitchThatEndsBeforeTheFirstIDCostsNothing(t *testing.T) {
	forEach(t, allCalls, func(t *testing.T, c call) {
		wall, truth := running(), running()
		g := open(t, 1, wall, guid.AsSystemClock())
		wall.Step(time.Hour)
		require.Zero(t, g.Stats().ClockOffset, "it has been followed")
		wall.Step(-time.Hour)
		require.True(t, trueTime(t, g, truth, c))
		time.Sleep(20 * time.Second)
		wall.Step(time.Hour)
		require.True(t, trueTime(t, g, truth, c), "the end of the first glitch does not excuse a second")
	})
}

func TestGlitchesBeforeACloseAndAfterAReopeningAreNotOneLastingStep(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wall, truth := running(), running()
		g := inUse(t, wall)
		wall.Step(time.Hour)
		require.True(t, trueTime(t, g, truth, callNextID))
		require.NoError(t, g.Close())
		wall.Step(-time.Hour)
		time.Sleep(day)
		assert.False(t, guid.IsPolling(g))
		wall.Step(time.Hour)
		require.True(t, trueTime(t, open(t, 1, wall), truth, callNextID))
	})
}

func TestEndOfAGlitchThatOutlastedTheHoldDoesNotExcuseTheNext(t *testing.T) {
	for _, closes := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			wall, truth := running(), running()
			g := inUse(t, wall)
			time.Sleep(ms)
			wall.Step(time.Hour)
			require.NoError(t, g.Ready())
			if closes {
				require.NoError(t, g.Close())
			}
			time.Sleep(2 * time.Minute)
			wall.Step(-time.Hour)
			g = open(t, 1, wall)
			time.Sleep(20 * time.Second)
			wall.Step(time.Hour)
			require.True(t, trueTime(t, g, truth, callNextID))
		})
	}
}

func TestReturnFromAStepBackAroundTheFirstIDIsFollowedAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wall := running()
		g := open(t, 1, wall)
		wall.Step(-time.Hour)
		time.Sleep(5 * time.Second)
		next(t, g)
		wall.Step(time.Hour)
		require.True(t, trueTime(t, g, wall, callNextID))
	})
}

func TestStepThatCanNeverBeFollowedKeepsNoTimerAfterClose(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wall := running()
		g := inUse(t, wall)
		wall.Step(100 * 365 * day)
		require.NoError(t, g.Ready())
		require.NoError(t, g.Close())
		time.Sleep(3 * time.Second)
		assert.False(t, guid.IsPolling(g))
	})
}

func TestAcquiredGeneratorHoldsAStepBeforeItsFirstID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wall, truth := running(), running()
		g := acquire(t, newStore(t, t.TempDir(), 0, 0), wall)
		wall.Step(time.Hour)
		require.True(t, trueTime(t, g, truth, callNextID))
	})
}
