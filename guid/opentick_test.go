package guid_test

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
)

const us = time.Microsecond

// trueTime makes a call, and reports whether its ID's tick lies within it.
func trueTime(t *testing.T, g *guid.GUID, wall clock.Clock, c call) bool {
	l := g.Layout()
	from := l.MinID(wall.Now())
	id, err := c(g, t.Context())
	to := l.MinID(wall.Now().Add(l.Tick))
	return from <= id && id < to || assert.Failf(t, "untrue time", "%d is outside %d..%d: %v", id, from, to, err)
}

// inBursts calls for a while, rests for a while, and so on, with lengths on either side of a tick.
func inBursts(t *testing.T, g *guid.GUID, wall clock.Clock, seed uint64) {
	rng := rand.New(rand.NewPCG(seed, 0))
	for range 10 {
		for _, c := range allCalls {
			for range rng.IntN(4000) {
				if !trueTime(t, g, wall, c) {
					return
				}
			}
			time.Sleep(time.Duration(rng.Int64N(int64(2 * ms))))
		}
	}
}

func TestTickLiesWithinItsCallOnTheRealClock(t *testing.T) {
	offMicrosecond := guid.Layout{Epoch: t0.Add(100), Tick: 2 * us, TimeBits: 50, WorkerBits: 2, SequenceBits: 11}
	for _, l := range []guid.Layout{wide(), guid.Standard(), guid.NSQ(), offMicrosecond} {
		g := open(t, 2, clock.New(), guid.WithLayout(l))
		var wg sync.WaitGroup
		for seed := range uint64(4) {
			wg.Go(func() { inBursts(t, g, clock.New(), seed) })
		}
		wg.Wait()
	}
}

// In a bubble a millisecond passes in a few cycles of the real counter.
func TestTickLiesWithinItsCallInABubble(t *testing.T) {
	l := wide()
	l.Epoch = time.Date(1999, 1, 1, 0, 0, 0, time.Now().Nanosecond(), time.UTC) // a new ID space
	var cycles atomic.Uint64
	for _, opts := range [][]guid.Option{
		nil,
		{guid.WithClock(&countingClock{Clock: clock.New()}), guid.WithCycles(cycles.Load)},
	} {
		synctest.Test(t, func(t *testing.T) {
			g, err := guid.NewGUID(1, append(opts, guid.WithLayout(l))...)
			require.NoError(t, err)
			for range 500 {
				for range 20 {
					require.True(t, trueTime(t, g, clock.New(), callNextID))
				}
				time.Sleep(ms)
				require.True(t, trueTime(t, g, clock.New(), callNextID))
				cycles.Add(3_000_000) // real work between two sleeps
			}
		})
	}
}

// A bubble's monotonic clock stands still, so a tick that was opened by it would never end.
func TestGeneratorThatABubbleHasUsedKeepsTrueTimeOutsideIt(t *testing.T) {
	l := wide()
	l.Epoch = time.Unix(spaces.Add(1), 0).AddDate(40, 0, 0)
	g := open(t, 1, clock.New(), guid.WithLayout(l))
	next(t, g)
	synctest.Test(t, func(t *testing.T) {
		for range 500 {
			_, _ = g.NextID() // these may fail, since the bubble's time is before the epoch
		}
		assert.False(t, guid.HasOpenTick(g))
	})
	require.True(t, trueTime(t, g, clock.New(), callNextID))
}

func TestTickLiesWithinItsCallWhateverTheCounterDoes(t *testing.T) {
	// A fault changes the count, and the cycles in a microsecond.
	type fault func(rng *rand.Rand, count, rate *uint64)
	for name, upset := range map[string]fault{
		"steady":                         func(*rand.Rand, *uint64, *uint64) {},
		"resets":                         func(_ *rand.Rand, count, _ *uint64) { *count = 0 },
		"leaps":                          func(rng *rand.Rand, count, _ *uint64) { *count += rng.Uint64() >> rng.IntN(64) },
		"slows to a quarter, and speeds": func(rng *rand.Rand, _, rate *uint64) { *rate = 750 << rng.IntN(3) },
		"slows to a quarter of 1 GHz":    func(_ *rand.Rand, _, rate *uint64) { *rate = 250 },
	} {
		outside := time.Now()                                                              // has a monotonic part, so the mock passes for the host's clock
		for path, longest := range map[string]uint64{"open ticks": 1, "quiet ticks": 40} { // µs between calls
			t.Run(name+"/"+path, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					rng, mock := rand.New(rand.NewPCG(1, 2)), mockAt(outside)
					wall, count, rate := &countingClock{Clock: mock}, uint64(1<<40), uint64(3000)
					var counter atomic.Uint64 // the generator's timer reads it too
					counter.Store(count)
					g := open(t, 1, wall, guid.WithLayout(wide()), guid.WithCycles(counter.Load))
					const calls = 50_000
					for i := range calls {
						passed := rng.Uint64N(longest + 1)
						if rng.IntN(2000) == 0 {
							passed = rng.Uint64N(3000)
						}
						mock.Add(time.Duration(passed) * us)
						if count += passed * rate; i%700 == 0 {
							upset(rng, &count, &rate)
						}
						counter.Store(count)
						require.True(t, trueTime(t, g, mock, callNextID))
					}
					assert.Less(t, wall.looks.Load()+wall.sinces.Load(), int64(calls), "the counter must save readings of the clock")
				})
			})
		}
	}
}

func TestStoppedCounterRepeatsNoID(t *testing.T) {
	var count atomic.Uint64
	cycles := func() uint64 { return min(count.Add(100), 1_000_000) }
	g := open(t, 1, &countingClock{Clock: clock.New()}, guid.WithLayout(guid.JSSafe()), guid.WithCycles(cycles))
	hammer(t, g, 8, 3000)
}

// preemptingClock holds up one caller just after its reading.
type preemptingClock struct {
	clock.Clock
	gate atomic.Pointer[chan struct{}]
}

func (c *preemptingClock) hold() {
	if gate := c.gate.Swap(nil); gate != nil {
		<-*gate
	}
}

func (c *preemptingClock) Now() time.Time {
	defer c.hold()
	return c.Clock.Now()
}

func (c *preemptingClock) Since(t time.Time) time.Duration {
	defer c.hold()
	return c.Clock.Since(t)
}

func TestCallPreemptedWhileATickOpensKeepsTheOrder(t *testing.T) {
	forEach(t, allCalls, func(t *testing.T, c call) {
		gate, counter := make(chan struct{}), new(preemptingClock)
		g := open(t, 1, mockAt(t0), guid.WithCycles(func() uint64 { counter.hold(); return 0 }))
		counter.gate.Store(&gate)
		preempted := start(t.Context(), g, c)
		fill(t, g, 600)
		last := openTick(t, g)
		close(gate)
		assert.Equal(t, result{id: last + 1}, <-preempted)
		assert.Equal(t, last+2, next(t, g))
	})
}

func TestCallPreemptedOnAnOpenTickCannotReuseASequenceNumber(t *testing.T) {
	forEach(t, allCalls, func(t *testing.T, c call) {
		mock, gate := mockAt(t0.Add(ms/2)), make(chan struct{})
		wall := &preemptingClock{Clock: mock}
		g := open(t, 1, wall)
		first := openTick(t, g)
		wall.gate.Store(&gate)
		preempted := start(t.Context(), g, c)
		mock.Set(t0) // the same tick, but it is opened anew
		assert.Equal(t, first+1, next(t, g))
		close(gate)
		assert.Equal(t, result{id: first + 2}, <-preempted)
	})
}
