package guid_test

import (
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

var spaces atomic.Int64

// inBubble returns a generator on a bubble's system clock, in the standard layout but with a
// sequence of its own. Its first tick is over.
func inBubble(t *testing.T) *guid.GUID {
	l := guid.Standard()
	l.Epoch = time.Unix(spaces.Add(1), 0)
	g := open(t, 1, clock.New(), guid.WithLayout(l), guid.WithSeed(uint64(len(t.Name()))))
	time.Sleep(5 * ms)
	return g
}

func sequenceOf(t *testing.T, l guid.Layout, id guid.ID) int64 {
	parts, err := l.Decode(id)
	require.NoError(t, err)
	return parts.Sequence
}

// assertEven checks id % n, for all IDs and for every second one. Each remainder must have between
// two thirds and four thirds of its share.
func assertEven(t *testing.T, ids []guid.ID) {
	t.Helper()
	for _, n := range []guid.ID{2, 3, 10, 16, 64} {
		for _, stride := range []int{1, 2} {
			counts := make([]float64, n)
			for i := 0; i < len(ids); i += stride {
				counts[ids[i]%n]++
			}
			share := float64(len(ids)/stride) / float64(n)
			assert.Less(t, math.Max(slices.Max(counts)-share, share-slices.Min(counts)), share/3, "%% %d of every %d: %v", n, stride, counts)
		}
	}
}

func TestRemaindersAreEvenAtEveryRate(t *testing.T) {
	for _, rate := range []struct {
		ids   int
		every time.Duration
	}{{1, time.Second}, {2, time.Second}, {1, ms}, {2, ms}, {8, ms}, {100, ms}, {1500, ms}, {3000, ms}, {4096, 0}} {
		t.Run(fmt.Sprint(rate), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				g := inBubble(t)
				var ids []guid.ID
				for ticks := 0; ticks < 150 || len(ids) < 30_000; ticks++ {
					for range rate.ids {
						id, _ := g.Next(t.Context())
						ids = append(ids, id)
					}
					time.Sleep(rate.every)
				}
				requireIncreasing(t, ids)
				assertEven(t, ids)
				if rate.every > 0 {
					assert.LessOrEqual(t, g.Stats().Waits, uint64(1), "steady load waits in its first tick at most")
				}
			})
		})
	}
}

func TestSaturatedWorkerKeepsItsCeiling(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, began := inBubble(t), time.Now()
		for range 4095 * 50 {
			_, err := g.NextID()
			require.NoError(t, err)
		}
		assert.LessOrEqual(t, time.Since(began), 50*ms, "only the first tick can be short")
	})
}

func TestBurstFindsHalfATickAndFillAllThatItAsksFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := inBubble(t)
		for range 200 {
			next(t, g)
			fill(t, g, 2048)
			time.Sleep(2 * ms)
			fill(t, g, 4095)
			time.Sleep(2 * ms)
		}
		assert.Zero(t, g.Stats().Waits)
	})
}

// A job that runs once, and makes one ID, waits for a tick that its predecessor cannot have used.
func TestFirstIDOfAProcessIsSpreadToo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		seen := map[int64]bool{}
		for range 100 {
			l := guid.Standard()
			l.Epoch = time.Unix(spaces.Add(1), 0)
			g := open(t, 1, clock.New(), guid.WithLayout(l))
			seen[sequenceOf(t, l, next(t, g))] = true
			require.EqualValues(t, 1, g.Stats().Waits)
		}
		assert.Greater(t, len(seen), 80)
	})
}

// Copies of a process share the seed, and generators on a coarse clock share the nanoseconds.
func TestGeneratorsThatShareAWorkerRarelyMeet(t *testing.T) {
	for name, c := range map[string]struct {
		seed  uint64
		later time.Duration
	}{"another seed": {2, 0}, "another nanosecond": {1, 1}} {
		synctest.Test(t, func(t *testing.T) {
			var pair [2]*guid.GUID
			for i, seed := range []uint64{1, c.seed} {
				l := guid.Standard()
				l.Epoch, l.TimeBits = time.Unix(spaces.Load()+1, 0), 41-i // the same IDs, from two sequencers
				pair[i] = open(t, 1, clock.New(), guid.WithLayout(l), guid.WithSeed(seed))
			}
			spaces.Add(1)
			repeats := 0
			for range 1500 {
				time.Sleep(ms)
				first := next(t, pair[0])
				time.Sleep(c.later)
				second := next(t, pair[1])
				require.Equal(t, first>>12, second>>12)
				if first == second {
					repeats++
				}
			}
			assert.Less(t, repeats, 8, name)
		})
	}
}

func TestBackfillIsEvenAndTheSameInEveryRun(t *testing.T) {
	for _, rowsATime := range []int{1, 2, 600_000} {
		run := func() []guid.ID {
			b, ids := backfill(t, guid.Standard(), 9, 0), make([]guid.ID, max(rowsATime, 30_000))
			for i := range ids {
				ids[i], _ = b.At(t0.Add(time.Duration(i/rowsATime) * time.Second))
			}
			return ids
		}
		ids := run()
		requireIncreasing(t, ids)
		assertEven(t, ids)
		assert.True(t, slices.Equal(ids, run()))
	}
}
