package guid_test

import (
	"context"
	"encoding/csv"
	"os"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/stepclock"
)

const (
	ms  = time.Millisecond
	day = 24 * time.Hour
)

// t0 is where test clocks start: on a tick of every preset but NSQ's.
var t0 = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func mockAt(at time.Time) *clock.Mock {
	mock := clock.NewMock()
	mock.Set(at)
	return mock
}

// running returns a clock that starts at t0 and moves with real time, or with a bubble's.
func running() *stepclock.Clock { return stepclock.New(clock.New(), time.Until(t0)) }

// small is the standard layout with four IDs in a tick.
func small() guid.Layout {
	l := guid.Standard()
	l.SequenceBits = 2
	return l
}

func open(t *testing.T, worker int64, c clock.Clock, opts ...guid.Option) *guid.GUID {
	t.Helper()
	g, err := guid.NewGUID(worker, append(opts, guid.WithClock(c))...)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, g.Close()) })
	return g
}

// inUse returns a generator that has issued an ID, and so no longer follows every step forward.
func inUse(t *testing.T, c clock.Clock, opts ...guid.Option) *guid.GUID {
	t.Helper()
	g := open(t, 1, c, opts...)
	next(t, g)
	return g
}

func next(t *testing.T, g *guid.GUID) guid.ID {
	t.Helper()
	id, err := g.Next(t.Context())
	require.NoError(t, err)
	return id
}

func fill(t *testing.T, g *guid.GUID, n int) []guid.ID {
	t.Helper()
	ids := make([]guid.ID, n)
	require.NoError(t, g.Fill(t.Context(), ids))
	return ids
}

// openTick takes enough IDs, one by one, to open the tick to the fast path. It returns the last.
func openTick(t *testing.T, g *guid.GUID) (last guid.ID) {
	for range 90 {
		last = next(t, g)
	}
	return last
}

// countingClock counts readings of the wall and the monotonic time.
type countingClock struct {
	clock.Clock
	looks, sinces atomic.Int64
}

func (c *countingClock) Now() time.Time {
	c.looks.Add(1)
	return c.Clock.Now()
}

func (c *countingClock) Since(t time.Time) time.Duration {
	c.sinces.Add(1)
	return c.Clock.Since(t)
}

func compose(t *testing.T, l guid.Layout, at time.Duration, worker, sequence int64) guid.ID {
	t.Helper()
	id, err := l.Compose(guid.Parts{Time: t0.Add(at), Worker: worker, Sequence: sequence})
	require.NoError(t, err)
	return id
}

// A call is one of the four ways to get an ID.
type call func(*guid.GUID, context.Context) (guid.ID, error)

var callNextID call = func(g *guid.GUID, _ context.Context) (guid.ID, error) {
	id, err := g.NextID()
	return guid.ID(id), err
}

var callFill call = func(g *guid.GUID, ctx context.Context) (guid.ID, error) {
	dst := [1]guid.ID{-1}
	err := g.Fill(ctx, dst[:])
	return dst[0], err
}

func callAfter(prev guid.ID) call {
	return func(g *guid.GUID, ctx context.Context) (guid.ID, error) { return g.NextAfter(ctx, prev) }
}

var (
	patientCalls = map[string]call{"Next": (*guid.GUID).Next, "NextAfter": callAfter(1), "Fill": callFill}
	allCalls     = map[string]call{"NextID": callNextID, "Next": (*guid.GUID).Next, "NextAfter": callAfter(1), "Fill": callFill}
)

// forEach runs test for each call in a bubble, where waits take no real time and have exact lengths.
func forEach(t *testing.T, calls map[string]call, test func(*testing.T, call)) {
	t.Helper()
	for name, c := range calls {
		t.Run(name, func(t *testing.T) { synctest.Test(t, func(t *testing.T) { test(t, c) }) })
	}
}

type result struct {
	id  guid.ID
	err error
}

// start makes a call in the background of a bubble, and returns once it has blocked or ended.
func start(ctx context.Context, g *guid.GUID, c call) <-chan result {
	done := make(chan result, 1)
	go func() {
		id, err := c(g, ctx)
		done <- result{id, err}
	}()
	synctest.Wait()
	return done
}

// records returns the rows of a CSV file in testdata, without the header.
func records(t *testing.T, name string) [][]string {
	t.Helper()
	f, err := os.Open("../testdata/" + name)
	require.NoError(t, err)
	rows, err := csv.NewReader(f).ReadAll()
	require.NoError(t, err)
	require.NoError(t, f.Close())
	require.Greater(t, len(rows), 1)
	return rows[1:]
}

func number(t *testing.T, text string) int64 {
	t.Helper()
	n, err := strconv.ParseInt(text, 10, 64)
	require.NoError(t, err)
	return n
}
