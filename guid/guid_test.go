package guid_test

import (
	"context"
	"math"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/snowguid/snowguid/guid"
)

func TestSequenceWrapsAtExactly4096(t *testing.T) {
	forEach(t, allCalls, func(t *testing.T, c call) {
		mock := mockAt(t0)
		g := open(t, 1022, mock)
		tick := guid.ID(t0.UnixMilli() - 1495875155250)
		for sequence := range guid.ID(4096) {
			id, err := c(g, t.Context())
			require.NoError(t, err)
			require.Equal(t, tick<<22|1022<<12|sequence, id)
		}
		waiting := start(t.Context(), g, c)
		require.Empty(t, waiting)
		mock.Add(ms)
		assert.Equal(t, result{id: (tick+1)<<22 | 1022<<12}, <-waiting)
	})
}

func TestZeroIsNeverIssued(t *testing.T) {
	assert.Equal(t, []guid.ID{1, 2}, fill(t, open(t, 0, mockAt(guid.Standard().Epoch)), 2))
}

func TestClockJustBeforeTheEpochIsRefusedAfterAnIDInTheFirstTick(t *testing.T) {
	mock := mockAt(guid.Standard().Epoch)
	g := inUse(t, mock)
	mock.Add(-1)
	_, err := g.NextID()
	require.ErrorIs(t, err, guid.ErrBeforeEpoch)
}

func TestFillIsZeroedOnError(t *testing.T) {
	g := open(t, 1, mockAt(t0), guid.WithLayout(small()), guid.WithMaxWait(0))
	ids := []guid.ID{9, 9, 9, 9, 9, 9}
	require.ErrorIs(t, g.Fill(t.Context(), ids), guid.ErrClockStalled)
	assert.Equal(t, make([]guid.ID, 6), ids)
}

func TestEndedContextGetsNoID(t *testing.T) {
	forEach(t, patientCalls, func(t *testing.T, c call) {
		g := open(t, 1, mockAt(t0))
		openTick(t, g)
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		assert.Equal(t, result{err: context.Canceled}, <-start(ctx, g, c))
	})
}

func TestMockFromCenturiesAheadStillClosesItsTick(t *testing.T) {
	mock := mockAt(t0.AddDate(500, 0, 0))
	g := open(t, 1, mock)
	mock.Set(t0)
	openTick(t, g)
	mock.Add(ms)
	assert.Equal(t, compose(t, g.Layout(), ms, 1, 0), next(t, g))
}

func TestRangeErrorsNameBothTimes(t *testing.T) {
	_, err := open(t, 1, clock.NewMock()).NextID()
	require.EqualError(t, err, "guid: time is before the epoch: 1970-01-01T00:00:00Z is before 2017-05-27T08:52:35.25Z")
	_, err = open(t, 1, mockAt(t0.AddDate(500, 0, 0))).NextID()
	require.EqualError(t, err, "guid: time bits are full: it is 2526-01-01T00:00:00Z and the layout ends at 2087-02-01T00:40:10.802Z")
}

type uncomparableClock struct {
	clock.Clock
	_ []int
}

func TestBadSettingsAreRefused(t *testing.T) {
	for _, c := range []struct {
		worker int64
		option guid.Option
		want   string
	}{
		{1024, guid.WithMaxWait(0), "invalid worker: 1024 is outside 0..1023"},
		{-1, guid.WithMaxWait(0), "-1 is outside"},
		{32, guid.WithLayout(guid.JSSafe()), "0..31"},
		{0, guid.WithLayout(guid.Layout{}), "invalid layout"},
		{0, nil, "option is nil"},
		{0, guid.WithClock(nil), "clock is nil"},
		{0, guid.WithClock((*clock.Mock)(nil)), "clock is nil"},
		{0, guid.WithClock(uncomparableClock{Clock: clock.New()}), "pass a pointer"},
		{0, guid.WithLogger(nil), "logger is nil"},
		{0, guid.WithMaxWait(-1), "WithMaxWait(-1ns)"},
		{0, guid.WithMaxDrift(-1), "WithMaxDrift(-1ns)"},
		{0, guid.WithMaxDrift(math.MaxInt64), "reaches past 2087"},
		{0, guid.WithMaxForwardJump(-1, 0), "WithMaxForwardJump(-1ns, 0s)"},
		{0, guid.WithMaxForwardJump(1, -1), "WithMaxForwardJump(1ns, -1ns)"},
	} {
		g, err := guid.NewGUID(c.worker, c.option)
		require.ErrorContains(t, err, c.want)
		assert.Nil(t, g)
	}
}

func TestZeroAndClosedGeneratorsReturnErrors(t *testing.T) {
	forEach(t, allCalls, func(t *testing.T, c call) {
		closed, zero := open(t, 1, mockAt(t0)), new(guid.GUID)
		openTick(t, closed)
		require.NoError(t, closed.Close())
		for _, g := range []*guid.GUID{closed, zero} {
			id, err := c(g, t.Context())
			require.ErrorIs(t, err, guid.ErrClosed)
			assert.Zero(t, id)
		}
		assert.EqualValues(t, 1, closed.Worker())
		assert.Zero(t, zero.Worker())
		assert.Zero(t, zero.Layout())
		assert.Zero(t, zero.Stats())
		require.ErrorIs(t, zero.Close(), guid.ErrClosed)
	})
}

func TestSiblingsShareASequence(t *testing.T) {
	mock := mockAt(t0)
	first := open(t, 7, mock)
	id := next(t, first)
	elsewhere := guid.Standard()
	elsewhere.Epoch = elsewhere.Epoch.In(time.FixedZone("east", 3600))
	second := open(t, 7, mock, guid.WithLayout(elsewhere), guid.WithMaxWait(0))
	assert.Equal(t, id+1, next(t, second))

	require.NoError(t, first.Close())
	assert.Equal(t, id+2, next(t, second), "Close ends one handle")
	require.NoError(t, second.Close())
	assert.Equal(t, id+3, next(t, open(t, 7, mock)), "the sequence outlives its handles")
	assert.Equal(t, id, next(t, open(t, 7, mockAt(t0))), "another clock is another world")
}

func TestOnlyGeneratorsOnOneClockShareASequence(t *testing.T) {
	issued := func(c clock.Clock) uint64 {
		g := open(t, 8, c)
		next(t, g)
		return g.Stats().Issued
	}
	assert.Equal(t, issued(clock.New())+1, issued(clock.New()))
	for range 2 {
		assert.EqualValues(t, 1, issued(&countingClock{Clock: clock.New()}), "a wrapper is a clock of its own")
	}
}

func TestOpenSiblingsMustAgree(t *testing.T) {
	mock := mockAt(t0)
	drifting := open(t, 7, mock, guid.WithMaxDrift(time.Hour))
	fill(t, drifting, 4098)
	for _, opts := range [][]guid.Option{nil, {guid.WithMaxDrift(time.Hour), guid.WithMaxForwardJump(ms, ms)}} {
		_, err := guid.NewGUID(7, append(opts, guid.WithClock(mock))...)
		require.ErrorContains(t, err, "already open with WithMaxDrift(1h0m0s)")
	}
	require.NoError(t, drifting.Close())
	strict := open(t, 7, mock)
	for range 2 {
		_, err := strict.NextID()
		require.ErrorIs(t, err, guid.ErrClockRollback, "a strict generator does not use the borrowed tick")
	}
}

func TestFirstGeneratorStartsAboveAnEarlierProcess(t *testing.T) {
	for _, drift := range []time.Duration{0, time.Hour} {
		l := guid.Standard()
		l.Epoch = time.Now() // a new ID space, whose sequence no other test has begun
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(time.Until(l.Epoch.Add(time.Minute))) // in the bubble this is the system clock
			began := time.Now()
			require.NoError(t, open(t, 1, clock.New(), guid.WithLayout(l)).Close(), "a handle without drift comes first")
			parts, err := l.Decode(next(t, open(t, 1, clock.New(), guid.WithLayout(l), guid.WithMaxDrift(drift))))
			require.NoError(t, err)
			assert.Equal(t, drift+ms, parts.Time.Sub(began))
		})
	}
}

func wide() guid.Layout {
	l := guid.Standard()
	l.WorkerBits, l.SequenceBits = 2, 20
	return l
}

func TestCallsDoNotAllocate(t *testing.T) {
	g, ctx := open(t, 1, mockAt(t0), guid.WithLayout(wide())), t.Context()
	prev, batch := next(t, g), make([]guid.ID, 256)
	var err error
	for name, f := range map[string]func(){
		"NextID":    func() { _, err = g.NextID() },
		"Next":      func() { _, err = g.Next(ctx) },
		"NextAfter": func() { prev, err = g.NextAfter(ctx, prev) },
		"Fill":      func() { err = g.Fill(ctx, batch) },
	} {
		assert.Zero(t, testing.AllocsPerRun(100, f), name)
		require.NoError(t, err)
	}
	quiet := open(t, 1, &racingClock{Clock: clock.New(), now: t0})
	assert.Zero(t, testing.AllocsPerRun(100, func() { _, err = quiet.Next(ctx) }), "one call in each tick")
	require.NoError(t, err)
}

func TestMemoryStaysConstantAndNoGoroutineStarts(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	heap := func() int64 {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		return int64(m.HeapAlloc)
	}
	g := open(t, 1, &racingClock{Clock: clock.New(), now: t0})
	before := heap()
	for range 100_000 {
		fill(t, g, 8)
	}
	assert.Less(t, heap()-before, int64(200_000))
}

// racingClock is in a new tick at every look.
type racingClock struct {
	clock.Clock
	now time.Time
}

func (c *racingClock) Now() time.Time                  { c.now = c.now.Add(ms); return c.now }
func (c *racingClock) Since(t time.Time) time.Duration { return c.Now().Sub(t) }
