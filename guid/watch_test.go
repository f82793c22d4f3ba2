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
	g := open(t, 1, wall, guid.WithSuspended(func() time.Duration { return wall.slept }))
	for range 3 {
		wall.slept += 20 * day
		require.True(t, trueTime(t, g, wall, callNextID))
	}
	assert.Zero(t, g.Stats().ForwardJumps)
	wall.stepped = 2 * day
	require.ErrorIs(t, g.Ready(), guid.ErrClockJump)
}

func TestEveryGlitchIsGuardedThoughNoCallSeesTheClockReturn(t *testing.T) {
	for _, first := range []struct{ jump, lasts time.Duration }{{50 * day, time.Second}, {100 * 365 * day, 2 * time.Minute}} {
		synctest.Test(t, func(t *testing.T) {
			wall := running()
			g := open(t, 1, wall)
			wall.Step(first.jump)
			require.ErrorIs(t, g.Ready(), guid.ErrClockJump)
			time.Sleep(first.lasts)
			wall.Step(-first.jump)
			time.Sleep(2 * time.Minute)
			wall.Step(50 * day)
			_, err := g.NextID()
			require.ErrorIs(t, err, guid.ErrClockJump)
		})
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
	require.NoError(t, open(t, 1, wall).Close())
	g := open(t, 1, wall, guid.WithMaxForwardJump(time.Second, time.Minute))
	wall.Step(time.Minute)
	_, err := g.NextID()
	require.ErrorIs(t, err, guid.ErrClockJump)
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
