package guid_test

import (
	"context"
	"errors"
	"math"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/stepclock"
)

const roundTrip = 2 * ms

// A clockStore is a remote store whose server has a clock. Real servers cannot run in a bubble, so
// internal/integration/faults has the same cases on those.
type clockStore struct {
	remoteStore
	time  *stepclock.Clock
	reply atomic.Int64 // how long the time takes to come back
	asks  atomic.Int64
	skew  atomic.Int64
}

type clockLease struct {
	guid.Lease
	*clockStore
}

func (s *clockStore) Claim(ctx context.Context, l guid.Layout, now time.Time) (guid.Lease, error) {
	if s.time.Now().Sub(now).Abs() > 10*time.Second {
		return nil, guid.ErrClockJump
	}
	lease, err := s.remoteStore.Claim(ctx, l, now)
	return clockLease{lease, s}, err
}

func (l clockLease) ServerTime(ctx context.Context) (time.Time, error) {
	l.asks.Add(1)
	defer time.Sleep(time.Duration(l.reply.Load()))
	return l.time.Now(), l.reach(ctx)
}

func (l clockLease) Skew() (skew, limit time.Duration) {
	return time.Duration(l.skew.Load()), 10 * time.Second
}

// withServer returns a generator that has issued an ID, its clock, and its store.
func withServer(t *testing.T, opts ...guid.Option) (*guid.GUID, *stepclock.Clock, *clockStore) {
	s, wall := &clockStore{time: running()}, running()
	s.Store, s.window = newStore(t, t.TempDir(), 0, 0), 2*time.Minute
	s.reply.Store(int64(roundTrip))
	g := acquire(t, s, wall, opts...)
	next(t, g)
	time.Sleep(ms)
	return g, wall, s
}

func TestServerOverrulesAWrongClockForAsLongAsItLasts(t *testing.T) {
	for _, step := range []time.Duration{100 * time.Second, 200 * 365 * day, -5 * time.Second, -time.Hour, -56 * 365 * day} {
		forEach(t, allCalls, func(t *testing.T, c call) {
			log := new(journal)
			g, wall, server := withServer(t, log.option())
			wall.Step(step)
			_, err := g.NextID()
			require.Equal(t, step < 0, err != nil, "until the server has answered: %v", err)
			if errors.Is(err, guid.ErrClockRollback) {
				require.True(t, trueTime(t, g, server.time, (*guid.GUID).Next), "Next waits for the answer")
			}
			time.Sleep(roundTrip + ms)
			for range 10 {
				require.True(t, trueTime(t, g, server.time, c))
				time.Sleep(20 * time.Second)
			}
			assert.Equal(t, step, g.Stats().ClockOffset)
			assert.InDelta(t, 20, server.asks.Load(), 2, "once for each renewal")

			wall.Step(-step)
			require.True(t, trueTime(t, g, server.time, c))
			asks := server.asks.Load()
			time.Sleep(time.Minute)
			assert.Equal(t, asks, server.asks.Load())
			assert.Zero(t, g.Stats().ClockOffset)
			assert.Zero(t, g.Stats().RenewalFailures)
			lines := log.lines()
			require.Len(t, lines, 3)
			assert.Contains(t, lines[1], "ignoring the step")
			assert.Contains(t, lines[2], "followed again")
		})
	}
}

func TestCorrectionIsFollowedWithinARoundTrip(t *testing.T) {
	forEach(t, allCalls, func(t *testing.T, c call) {
		g, wall, server := withServer(t)
		for _, both := range []*stepclock.Clock{wall, server.time} { // as after a pause or a restore of a virtual machine
			both.Step(time.Hour)
		}
		began := time.Now()
		require.True(t, trueTime(t, g, wall, c), "an ID on steady time could repeat one of a snapshot's original")
		assert.Less(t, time.Since(began), roundTrip+10*ms)
		assert.Zero(t, g.Stats().ClockOffset)
	})
}

func TestSecondStepWaitsForTheServerToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, wall, server := withServer(t)
		wall.Step(3 * time.Second)
		time.Sleep(15 * time.Second)
		require.Equal(t, 3*time.Second, g.Stats().ClockOffset)
		wall.Step(time.Hour - 3*time.Second) // restored an hour later, with a right clock
		server.time.Step(time.Hour)
		require.True(t, trueTime(t, g, wall, callNextID))
	})
}

func TestRepeatedStepsDoNotProlongTheWaitForASlowServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, wall, server := withServer(t)
		server.reply.Store(int64(5 * time.Second))
		wall.Step(time.Hour)
		for i := range 8 {
			time.AfterFunc(time.Duration(i)*500*ms, func() { wall.Step(2 * time.Second) })
		}
		began := time.Now()
		next(t, g)
		assert.LessOrEqual(t, time.Since(began), time.Second+10*ms)
		server.reply.Store(0)
		time.Sleep(time.Minute)
	})
}

func TestNextAfterAcceptsAnIDThatTheServerPutsInThePast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, wall, server := withServer(t)
		wall.Step(30 * time.Second)
		server.time.Step(30 * time.Second)
		_, err := g.NextAfter(t.Context(), g.Layout().MinID(wall.Now().Add(-time.Second)))
		require.NoError(t, err)
	})
}

func TestWaitForTheServerCountsTowardsMaxWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, wall, server := withServer(t)
		server.reply.Store(int64(900 * ms))
		server.failWrites = math.MaxInt64
		wall.Step(time.Hour)
		server.time.Step(time.Hour)
		began := time.Now()
		_, err := g.NextID()
		require.ErrorIs(t, err, guid.ErrLeaseLost)
		assert.LessOrEqual(t, time.Since(began), time.Second+10*ms)
	})
}

func TestStepBackDuringAcquireLeavesCallsQuick(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wall := running()
		counted, s := &countingClock{Clock: wall}, &clockStore{time: running()}
		s.Store = &refusingStore{Store: newStore(t, t.TempDir(), 0, 0), refusal: func(int) error { wall.Step(-2 * time.Second); return nil }}
		g := acquire(t, s, counted)
		next(t, g)
		before := counted.sinces.Load()
		next(t, g)
		assert.Equal(t, before, counted.sinces.Load(), "a quiet call reads only the wall clock")
	})
}

func TestServerAgreesWithTheNearerTime(t *testing.T) {
	for server, offset := range map[time.Duration]time.Duration{3 * time.Second: 8 * time.Second, 5 * time.Second: 0} {
		synctest.Test(t, func(t *testing.T) {
			g, wall, s := withServer(t)
			s.time.Step(server)
			wall.Step(8 * time.Second)
			time.Sleep(15 * time.Second)
			assert.Equal(t, offset, g.Stats().ClockOffset)
		})
	}
}

func TestServerThatChangesItsMindIsFollowedAtTheNextRenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, wall, server := withServer(t)
		wall.Step(time.Hour)
		time.Sleep(5 * time.Minute)
		server.time.Step(time.Hour)
		time.Sleep(11 * time.Second)
		require.True(t, trueTime(t, g, wall, callNextID))
	})
}

func TestServerCannotTakeAGeneratorBelowItsLastID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, wall, server := withServer(t)
		before := next(t, g)
		wall.Step(-time.Minute)
		server.time.Step(-time.Minute)
		time.Sleep(59 * time.Second)
		require.ErrorIs(t, g.Ready(), guid.ErrClockRollback)
		assert.EqualValues(t, 1, server.asks.Load())
		time.Sleep(time.Second)
		assert.Greater(t, next(t, g), before)
	})
}

func TestSilentServerNeverLetsAStepBeFollowed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, wall, server := withServer(t)
		server.silent.Store(true)
		wall.Step(time.Hour)
		for range 11 {
			require.True(t, trueTime(t, g, server.time, callNextID))
			time.Sleep(10 * time.Second)
		}
		server.silent.Store(false)
	})
}

// The time that comes back is 3 s old, which is nearer to the wrong clock than to the right one.
func TestSlowAnswerSettlesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, wall, server := withServer(t)
		server.reply.Store(int64(3 * time.Second))
		wall.Step(-4 * time.Second)
		require.Error(t, g.Ready())
		time.Sleep(3500 * ms)
		server.reply.Store(0)
		time.Sleep(11 * time.Second)
		require.True(t, trueTime(t, g, server.time, callNextID))
	})
}

// The server refuses a claim from a wrong time, so the step has to be settled without a lease.
func TestStepIsSettledWhileNoWorkerIsHeld(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, wall, server := withServer(t)
		server.time.Step(time.Hour)
		server.lost.Store(true)
		time.Sleep(time.Minute)
		require.ErrorIs(t, g.Ready(), guid.ErrLeaseLost)
		server.lost.Store(false)
		wall.Step(time.Hour)
		time.Sleep(time.Second)
		require.True(t, trueTime(t, g, wall, callNextID))
	})
}

func TestOutageFailsCallsAtOnceThoughTheServerTellsTheTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, wall, server := withServer(t)
		server.failWrites = math.MaxInt64
		wall.Step(time.Hour)
		time.Sleep(3 * time.Minute)
		require.ErrorContains(t, failsAfterMaxWaitAndThenAtOnce(t, g, callNextID), "in use")
		time.Sleep(time.Second) // the server is asked again
		began := time.Now()
		_, err := g.NextID()
		require.ErrorIs(t, err, guid.ErrLeaseLost)
		assert.Zero(t, time.Since(began))
	})
}

// This is the limit of promise 4, and the way out that docs/operating.md gives.
func TestGlitchThatTheServerSharesIsFollowedAndARestartRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		host := running()
		s := &clockStore{time: host}
		s.Store = newStore(t, t.TempDir(), 0, 1)
		g := acquire(t, s, host)
		host.Step(time.Hour)
		require.True(t, trueTime(t, g, host, callNextID), "two clocks that agree are believed")
		time.Sleep(3 * time.Second)
		host.Step(-time.Hour)
		time.Sleep(59 * time.Minute)
		require.ErrorIs(t, g.Ready(), guid.ErrClockRollback)

		require.NoError(t, g.Close())
		restarted := acquire(t, s, host)
		assert.NotEqual(t, g.Worker(), restarted.Worker())
		require.True(t, trueTime(t, restarted, host, callNextID))
	})
}

func TestSkewIsReportedAndLoggedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		log := new(journal)
		g, _, server := withServer(t, log.option())
		for i, skew := range []time.Duration{10 * time.Second, -30 * time.Second} {
			server.skew.Store(int64(skew))
			time.Sleep(time.Minute)
			assert.Equal(t, skew, g.Stats().StoreSkew)
			require.Len(t, log.lines(), 1+i)
		}
		assert.Regexp(t, "WARN .*differ.* skew=-30s", log.lines()[1])
	})
}
