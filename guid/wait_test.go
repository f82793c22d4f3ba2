package guid_test

import (
	"context"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

func TestShortRollbackIsWaitedOut(t *testing.T) {
	forEach(t, patientCalls, func(t *testing.T, c call) {
		wall := running()
		g := open(t, 1, wall)
		before := next(t, g)
		time.Sleep(ms)
		wall.Step(-time.Second - ms)
		began := time.Now()

		waiting := start(t.Context(), g, c)
		_, err := g.NextID()
		var rollback *guid.RollbackError
		require.ErrorAs(t, err, &rollback, "NextID does not queue behind a patient call")
		assert.Equal(t, time.Second, rollback.Behind)
		assert.Zero(t, time.Since(began))

		assert.Equal(t, result{id: before + 1}, <-waiting)
		assert.Equal(t, time.Second, time.Since(began))
		assert.Equal(t, guid.Stats{Issued: 2, Failures: 1, Rollbacks: 1, Waits: 1}, g.Stats())
	})
}

func TestWaitThatCannotFitFailsAtOnce(t *testing.T) {
	for name, limits := range map[string]struct{ maxWait, timeout time.Duration }{
		"MaxWait":  {99 * ms, time.Hour},
		"deadline": {time.Hour, 99 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			forEach(t, patientCalls, func(t *testing.T, c call) {
				mock := mockAt(t0)
				g := open(t, 1, mock, guid.WithMaxWait(limits.maxWait))
				before := next(t, g)
				ctx, cancel := context.WithTimeout(t.Context(), limits.timeout)
				defer cancel()

				began := time.Now()
				_, err := g.NextAfter(ctx, compose(t, g.Layout(), 100*ms, 0, 0))
				require.ErrorIs(t, err, guid.ErrFutureID)
				assert.Zero(t, time.Since(began))

				mock.Add(-100 * ms)
				began = time.Now()
				_, err = c(g, ctx)
				require.ErrorIs(t, err, guid.ErrClockRollback)
				assert.Zero(t, time.Since(began))
				assert.Equal(t, guid.Stats{Issued: 1, Failures: 2, Rollbacks: 1, Lead: 100 * ms}, g.Stats())

				mock.Set(t0)
				assert.Equal(t, before+1, next(t, g))
			})
		})
	}
}

func TestFrozenClockStallsAllWaitersAfterOneMaxWaitWithoutSpinning(t *testing.T) {
	forEach(t, allCalls, func(t *testing.T, c call) {
		frozen := &countingClock{Clock: mockAt(t0.Add(ms - 1))}
		g := open(t, 1, frozen, guid.WithLayout(small()))
		fill(t, g, 4)
		began := time.Now()
		var waiting []<-chan result
		for range 50 {
			waiting = append(waiting, start(t.Context(), g, c))
		}
		for _, w := range waiting {
			require.ErrorIs(t, (<-w).err, guid.ErrClockStalled)
		}
		assert.Equal(t, time.Second, time.Since(began))
		assert.Less(t, frozen.looks.Load(), int64(1000+5*len(waiting)), "one sleeper, once a millisecond")
		assert.EqualValues(t, 1, g.Stats().Waits)
	})
}

func TestClockFrozenBehindEndsTheWait(t *testing.T) {
	forEach(t, patientCalls, func(t *testing.T, c call) {
		mock := mockAt(t0)
		g := open(t, 1, mock)
		next(t, g)
		mock.Add(-900 * ms)
		_, err := c(g, t.Context())
		require.ErrorIs(t, err, guid.ErrClockStalled)
		require.ErrorIs(t, err, guid.ErrClockRollback)
	})
}

// Waiters that took turns at the clock would add up their timeouts.
func TestClockThatKeepsSlippingAnswersTenWaitersWithinOneMaxWait(t *testing.T) {
	calls := maps.Clone(patientCalls)
	calls["NextAfter the last ID"] = callAfter(compose(t, guid.Standard(), 0, 1, 0))
	forEach(t, calls, func(t *testing.T, c call) {
		wall := running()
		g := open(t, 1, wall)
		next(t, g)
		time.Sleep(ms)
		wall.Step(-500 * ms)
		var waiting []<-chan result
		for range 10 {
			waiting = append(waiting, start(t.Context(), g, c))
			time.Sleep(2 * ms)
		}
		for range 11 {
			require.Empty(t, waiting[9], "the gap still fits")
			time.Sleep(95 * ms)
			wall.Step(-95 * ms)
		}
		for _, w := range waiting {
			require.Len(t, w, 1)
			require.ErrorIs(t, (<-w).err, guid.ErrClockRollback)
		}
	})
}

func TestWaitersAreServedInArrivalOrderAheadOfNewcomers(t *testing.T) {
	forEach(t, allCalls, func(t *testing.T, c call) {
		mock := mockAt(t0)
		g := open(t, 1, mock, guid.WithLayout(small()))
		fill(t, g, 4)
		var waiting []<-chan result
		for range 10 {
			waiting = append(waiting, start(t.Context(), g, c))
		}
		for range 3 {
			mock.Add(ms)
			waiting = append(waiting, start(t.Context(), g, c))
		}
		mock.Add(ms)
		for i, w := range waiting {
			require.Equal(t, result{id: compose(t, small(), time.Duration(1+i/4)*ms, 1, int64(i%4))}, <-w)
		}
	})
}

func TestWaitersLeaveWithoutStrandingTheRest(t *testing.T) {
	forEach(t, patientCalls, func(t *testing.T, c call) {
		mock := mockAt(t0)
		g, sibling := open(t, 1, mock, guid.WithLayout(small())), open(t, 1, mock, guid.WithLayout(small()))
		fill(t, g, 4)
		ctx, cancel := context.WithCancel(t.Context())
		cancelled := []<-chan result{start(ctx, g, c), start(ctx, g, c)}
		closed := []<-chan result{start(t.Context(), sibling, c), start(t.Context(), sibling, callNextID)}
		stays := start(t.Context(), g, c)

		cancel()
		for _, w := range cancelled {
			assert.Equal(t, result{err: context.Canceled}, <-w)
		}
		require.NoError(t, sibling.Close())
		for _, w := range closed {
			assert.Equal(t, result{err: guid.ErrClosed}, <-w)
		}
		mock.Add(ms)
		assert.Equal(t, result{id: compose(t, small(), ms, 1, 0)}, <-stays)
	})
}

func TestWaitersLeaveInAnyOrder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mock := mockAt(t0)
		g := open(t, 1, mock)
		last := next(t, g)
		mock.Add(-100 * ms)
		cancels, waiting := make([]context.CancelFunc, 300), make([]<-chan result, 300)
		for i := range waiting {
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			cancels[i], waiting[i] = cancel, start(ctx, g, (*guid.GUID).Next)
		}
		for n, i := range rand.New(rand.NewPCG(1, 2)).Perm(300)[:250] {
			cancels[i]()
			require.ErrorIs(t, (<-waiting[i]).err, context.Canceled)
			waiting[i] = nil
			time.Sleep(time.Duration(n%2) * ms)
		}
		mock.Set(t0)
		for _, w := range waiting {
			if w != nil {
				last++
				require.Equal(t, result{id: last}, <-w, "those that stay are served in order, and no ID is lost")
			}
		}
	})
}

func TestRollbackDuringAWaitFailsOnlyNextID(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mock := mockAt(t0)
		g := open(t, 1, mock, guid.WithLayout(small()))
		fill(t, g, 4)
		patient, hasty := start(t.Context(), g, (*guid.GUID).Next), start(t.Context(), g, callNextID)
		mock.Add(-100 * ms)
		require.ErrorIs(t, (<-hasty).err, guid.ErrClockRollback)
		mock.Set(t0.Add(ms))
		assert.Equal(t, result{id: compose(t, small(), ms, 1, 0)}, <-patient)
	})
}

func TestTimeInTheQueueIsNotChargedToARollback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wall := running()
		g := open(t, 1, wall, guid.WithLayout(small()), guid.WithMaxWait(10*ms))
		var last <-chan result
		for range 160 {
			last = start(t.Context(), g, (*guid.GUID).Next)
		}
		for range 2 {
			time.Sleep(15 * ms)
			wall.Step(-6 * ms)
		}
		assert.Equal(t, result{id: compose(t, small(), 39*ms, 1, 3)}, <-last)
	})
}

func TestLongFillNeedsNoMaxWaitAndTakesTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := open(t, 1, running(), guid.WithLayout(small()), guid.WithMaxWait(0))
		ids := make([]guid.ID, 200)
		long := start(t.Context(), g, func(g *guid.GUID, ctx context.Context) (guid.ID, error) { return 0, g.Fill(ctx, ids) })
		between := next(t, g)
		require.NoError(t, (<-long).err)
		requireIncreasing(t, ids)
		i, found := slices.BinarySearch(ids, between)
		assert.False(t, found)
		assert.Equal(t, 8, i, "the Fill's first tick, and the one it was waiting for")
	})
}

// coarseClock moves in 15 ms steps, as on some Windows hosts.
type coarseClock struct{ clock.Clock }

func (c coarseClock) Now() time.Time                  { return c.Clock.Now().Truncate(15 * ms) }
func (c coarseClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }

func TestCoarseClockIsSlowButRight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := open(t, 1, coarseClock{running()}, guid.WithLayout(small()))
		for i, id := range fill(t, g, 400) {
			require.Equal(t, compose(t, small(), time.Duration(i/4)*15*ms, 1, int64(i%4)), id)
		}
	})
}

func TestNextAfterWaitsOnlyAsLongAsItMust(t *testing.T) {
	for name, c := range map[string]struct {
		at               time.Duration
		worker, sequence int64
		tick             time.Duration
	}{
		"an earlier tick":           {-ms, 9, 3, 0},
		"this tick, lower worker":   {0, 4, 3, 0},
		"this tick, higher worker":  {0, 6, 0, ms},
		"this tick, forged as ours": {0, 5, 3, ms},
		"ahead, lower worker":       {50 * ms, 4, 3, 50 * ms},
		"ahead, higher worker":      {50 * ms, 6, 0, 51 * ms},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				wall := running()
				g := open(t, 5, wall, guid.WithMaxDrift(time.Second))
				next(t, g)
				prev := compose(t, g.Layout(), c.at, c.worker, c.sequence)
				id, err := g.NextAfter(t.Context(), prev)
				require.NoError(t, err)
				assert.Greater(t, id, prev)
				assert.Equal(t, t0.Add(c.tick), wall.Now().UTC())
				assert.Zero(t, g.Stats().Lead, "no tick is borrowed")
			})
		})
	}
}

func TestNextAfterDelaysNobodyElse(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wall := &countingClock{Clock: running()}
		g := open(t, 1, wall)
		prev := compose(t, g.Layout(), 900*ms, 0, 0)
		ctx, cancel := context.WithCancel(t.Context())
		cancelled, closed := start(ctx, g, callAfter(prev)), start(t.Context(), g, callAfter(prev))
		assert.Equal(t, compose(t, g.Layout(), 0, 1, 0), next(t, g))
		looks := wall.looks.Load()
		time.Sleep(899 * ms)
		assert.Equal(t, looks, wall.looks.Load(), "waiters sleep until their time, and take no lock")
		cancel()
		assert.Equal(t, result{err: context.Canceled}, <-cancelled)
		require.NoError(t, g.Close())
		assert.Equal(t, result{err: guid.ErrClosed}, <-closed)
	})
}

func TestCrowdBehindAFutureIDTakesTurnsWithOtherCalls(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		wall := running()
		g := open(t, 1, wall, guid.WithLayout(small()))
		prev := compose(t, small(), 900*ms, 0, 0)
		var crowd []<-chan result
		for range 1000 {
			crowd = append(crowd, start(t.Context(), g, callAfter(prev)))
		}
		ctx, cancel := context.WithTimeout(t.Context(), 100*ms)
		defer cancel()
		_, err := g.NextAfter(ctx, prev)
		require.ErrorIs(t, err, guid.ErrFutureID, "one that cannot wait does not join them")

		time.Sleep(910 * ms)
		assert.Less(t, next(t, g), compose(t, small(), 913*ms, 0, 0), "the crowd needs 250 ticks")
		for _, w := range crowd {
			r := <-w
			require.NoError(t, r.err)
			require.Greater(t, r.id, prev)
		}
	})
}

func TestCrowdBehindAFutureIDGetsItsShareOfASaturatedWorker(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := open(t, 1, running(), guid.WithLayout(guid.JSSafe()))
		load := start(t.Context(), g, func(g *guid.GUID, ctx context.Context) (guid.ID, error) {
			return 0, g.Fill(ctx, make([]guid.ID, 100*128))
		})
		var crowd []<-chan result
		for range 640 {
			crowd = append(crowd, start(t.Context(), g, callAfter(compose(t, g.Layout(), 10*ms, 0, 0))))
		}
		for _, w := range crowd {
			r := <-w
			require.NoError(t, r.err)
			require.Less(t, r.id, compose(t, g.Layout(), 50*ms, 0, 0))
		}
		require.NoError(t, (<-load).err)
	})
}

func TestForgedIDWithinMaxDriftDelaysNoOtherNextAfter(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := open(t, 1, running(), guid.WithLayout(small()), guid.WithMaxDrift(500*ms))
		last := fill(t, g, 4*400+1)[4*400]
		forged := start(t.Context(), g, callAfter(compose(t, small(), 400*ms, 9, 0)))
		began := time.Now()
		assert.Equal(t, result{id: last + 1}, <-start(t.Context(), g, callAfter(last)))
		assert.Zero(t, time.Since(began))
		require.NoError(t, (<-forged).err)
	})
}

func TestCrowdBehindOneIDDoesNotAddUpItsTimeouts(t *testing.T) {
	for name, ahead := range map[string]time.Duration{"the ID is ahead": 200 * ms, "the clock is behind": 0} {
		synctest.Test(t, func(t *testing.T) {
			mock := mockAt(t0)
			g := open(t, 1, mock)
			next(t, g)
			mock.Add(ahead - 200*ms)
			began := time.Now()
			var crowd []<-chan result
			for range 10 {
				crowd = append(crowd, start(t.Context(), g, callAfter(compose(t, g.Layout(), ahead, 0, 0))))
			}
			for _, w := range crowd {
				require.ErrorIs(t, (<-w).err, guid.ErrClockStalled, name)
			}
			assert.Equal(t, time.Second, time.Since(began), name)
		})
	}
}

func TestNextAfterRefusesWhatItCannotPass(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mock := mockAt(t0)
		g := open(t, 1, mock, guid.WithLayout(guid.JSSafe()))
		first := next(t, g)
		for prev, want := range map[guid.ID]error{
			-1: guid.ErrInvalidID, math.MaxInt64: guid.ErrFutureID, 1<<53 - 1: guid.ErrFutureID,
			first + 1<<12: guid.ErrClockStalled,
		} {
			id, err := g.NextAfter(t.Context(), prev)
			require.ErrorIs(t, err, want)
			assert.Zero(t, id)
		}
		assert.Equal(t, first+1, next(t, g), "nothing has changed")
	})
}
