package guid_test

import (
	"context"
	"errors"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

func requireIncreasing(t *testing.T, ids []guid.ID) {
	t.Helper()
	for i := 1; i < len(ids); i++ {
		if ids[i] <= ids[i-1] {
			require.Failf(t, "duplicate or decrease", "%d follows %d at index %d", ids[i], ids[i-1], i)
		}
	}
}

// hammer takes IDs in every way from many goroutines, and checks that each is unique and larger
// than any that was returned before its call began. It returns them sorted.
func hammer(t *testing.T, g *guid.GUID, goroutines, each int, allowed ...error) []guid.ID {
	t.Helper()
	calls := slices.Collect(maps.Values(allCalls))
	all := make([]guid.ID, goroutines*each)
	var latest atomic.Int64
	var wg sync.WaitGroup
	for mine := range slices.Chunk(all, each) {
		wg.Go(func() {
			for i, try := 0, 0; i < each; try++ {
				before := guid.ID(latest.Load())
				id, err := calls[try%len(calls)](g, context.Background())
				if id == 0 && slices.ContainsFunc(allowed, func(e error) bool { return errors.Is(err, e) }) {
					continue
				}
				if err != nil || id <= before {
					assert.Failf(t, "bad call", "got %d, %v after %d", id, err, before)
					return
				}
				latest.Store(int64(id))
				mine[i] = id
				i++
			}
		})
	}
	wg.Wait()
	slices.Sort(all)
	requireIncreasing(t, all)
	return all
}

func TestUniqueAndOrderedWhileTheClockJumps(t *testing.T) {
	mock, wall := mockAt(t0), running()
	for name, c := range map[string]struct {
		clock    clock.Clock
		step     func(time.Duration)
		maxDrift time.Duration
	}{
		"mock":           {mock, mock.Add, 0},
		"mock, MaxDrift": {mock, mock.Add, 2 * ms},
		"wall time only": {wall, func(d time.Duration) { wall.Step(d); time.Sleep(ms) }, 0},
	} {
		t.Run(name, func(t *testing.T) {
			g := open(t, 1, c.clock, guid.WithLayout(guid.JSSafe()), guid.WithMaxDrift(c.maxDrift))
			before := g.Stats()
			ctx, stop := context.WithCancel(t.Context())
			var jumper sync.WaitGroup
			jumper.Go(func() {
				for rng := rand.New(rand.NewPCG(1, 2)); ctx.Err() == nil; {
					c.step(time.Duration(rng.Int64N(int64(12*ms))) - 4*ms)
				}
			})
			ids := hammer(t, g, 16, 1000, guid.ErrClockRollback, guid.ErrClockStalled)
			stop()
			jumper.Wait()
			assert.Greater(t, g.Stats().Rollbacks, before.Rollbacks)
			assert.EqualValues(t, len(ids), g.Stats().Issued-before.Issued)
		})
	}
}

func TestUniqueAndOrderedWithTenThousandGoroutines(t *testing.T) {
	g := open(t, 2, clock.New(), guid.WithLayout(guid.JSSafe()))
	rollbacks := g.Stats().Rollbacks
	hammer(t, g, 10_000, 8)
	assert.Equal(t, rollbacks, g.Stats().Rollbacks)
}

func TestUniqueAndOrderedAtSaturation(t *testing.T) {
	for _, l := range []guid.Layout{guid.Standard(), small()} {
		g := open(t, 3, clock.New(), guid.WithLayout(l), guid.WithMaxWait(0))
		for _, id := range hammer(t, g, 8, 16<<l.SequenceBits) {
			if parts, err := l.Decode(id); err != nil || parts.Worker != 3 {
				require.Failf(t, "the sequence spilled into the worker", "%d: %v, %v", id, parts, err)
			}
		}
	}
}

func TestDeadlinesThatRaceTheirAnswersLoseNoID(t *testing.T) {
	g := open(t, 1, running(), guid.WithLayout(small()))
	var returned atomic.Uint64
	var wg sync.WaitGroup
	for seed := range uint64(32) {
		wg.Go(func() {
			for rng := rand.New(rand.NewPCG(seed, 0)); returned.Load() < 1000; {
				ctx, cancel := context.WithTimeout(t.Context(), time.Duration(rng.Int64N(int64(8*ms))))
				if _, err := g.Next(ctx); err == nil {
					returned.Add(1)
				}
				cancel()
			}
		})
	}
	wg.Wait()
	assert.Equal(t, returned.Load(), g.Stats().Issued)
	assert.NotZero(t, g.Stats().Failures)
}

func TestGeneratorPerRequestNeverRepeatsAnID(t *testing.T) {
	ids := make([]guid.ID, 10_000)
	var wg sync.WaitGroup
	for i := range ids {
		wg.Go(func() {
			g, err := guid.NewGUID(7, guid.WithClock(clock.New()))
			if assert.NoError(t, err) {
				ids[i], err = g.Next(t.Context())
				assert.NoError(t, errors.Join(err, g.Close()))
			}
		})
	}
	wg.Wait()
	slices.Sort(ids)
	requireIncreasing(t, ids)
}

func TestGetIncreaseIDCountsEveryCall(t *testing.T) {
	g, counter := open(t, 1, mockAt(t0)), new(uint64)
	var wg sync.WaitGroup
	for range 1000 {
		wg.Go(func() { g.GetIncreaseID(counter) })
	}
	wg.Wait()
	assert.EqualValues(t, 1001, g.GetIncreaseID(counter))
}
