package redisstore_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/redisstore"
	"github.com/snowguid/snowguid/internal/redistest"
)

func TestFirstUseIsFencedForTwelveSeconds(t *testing.T) {
	server, began := redistest.Start(t, ""), time.Now()
	wait := requireFenced(t, newStore(t, server.Client))
	assert.LessOrEqual(t, wait, 12001*time.Millisecond)
	assert.GreaterOrEqual(t, wait+time.Since(began), 12*time.Second)
	assert.EqualValues(t, -1, server.Client.TTL(t.Context(), key).Val())
}

func TestReleaseSetsNoFence(t *testing.T) {
	server := withVersion1(t)
	g, err := guid.Acquire(t.Context(), newStore(t, server.Client))
	require.NoError(t, err)
	server.Do("flushall")
	require.NoError(t, g.Close())
	assert.Zero(t, server.Client.DBSize(t.Context()).Val())
}

func TestWrongClockSetsNoFence(t *testing.T) {
	server := redistest.Start(t, "")
	_, err := newStore(t, server.Client).Claim(t.Context(), guid.Standard(), time.Now().Add(-time.Minute))
	require.ErrorIs(t, err, guid.ErrClockRollback)
	assert.Empty(t, fields(t, server))
}

func TestRecordAYearAheadCostsOneWorker(t *testing.T) {
	t.Parallel()
	server := withVersion1(t)
	server.Do("hset " + key + " window 1000 skew 1000")
	s := newStore(t, server.Client, redisstore.WithWorkers(0, 1),
		redisstore.WithWindow(time.Second), redisstore.WithMaxSkew(time.Second))
	mark := in(year)
	set(t, server, "1", mark+" 0 TOKEN") // in the half that the restart turns to
	restartFromSnapshot(server)

	g, err := guid.Acquire(t.Context(), s)
	require.NoError(t, err)
	assert.Zero(t, g.Worker())
	require.NoError(t, g.Close())
	assert.Equal(t, mark+" 0 ", fields(t, server)["1"], "its mark still counts, but its token may be stale")
}

func TestFenceCoversAMarkFromAServerWhoseClockWasAhead(t *testing.T) {
	server, mark := withVersion1(t), in(23*time.Second)
	set(t, server, "1", mark+" 0 TOKEN")
	set(t, server, "server", "another")
	requireFenced(t, newStore(t, server.Client))
	assert.Equal(t, mark, fields(t, server)["fence"])
}

// The first release raised the fence to any mark and dropped the records, so nothing says whose it was.
func TestFenceAYearAheadIsAnErrorWithARemedy(t *testing.T) {
	server := withVersion1(t)
	s := newStore(t, server.Client)
	live := mustClaim(t, s)
	server.Do("flushall")
	putVersion1(t, server).Do("hdel " + key + " 0 1")
	set(t, server, "fence", in(year))

	for range 2 {
		_, err := guid.Acquire(t.Context(), s)
		require.ErrorContains(t, err, "delete the key, at the risk of repeating")
		require.NoError(t, extend(t, live))
		restartFromSnapshot(server)
	}

	server.Do("del " + key)
	require.NoError(t, extend(t, live))
	assert.LessOrEqual(t, requireFenced(t, s), 12001*time.Millisecond)
}

func TestHalfChangesOnlyWithTheServer(t *testing.T) {
	server := withVersion1(t)
	s := newStore(t, server.Client)
	for _, step := range []struct {
		change func()
		half   int64
	}{
		{func() { restartFromSnapshot(server) }, 1},
		{func() { redistest.Start(t, "").Follow(server) }, 1}, // a first replica changes master_replid
		{func() { restartFromSnapshot(server) }, 0},
	} {
		step.change()
		requireFenced(t, s)
		set(t, server, "fence", in(-time.Second))
		for range 20 {
			worker, _, _ := mustClaim(t, s).Info()
			require.Equal(t, step.half, worker%2)
		}
	}
}

// The snapshot shows the first lease as the owner, though it has since been taken over.
func TestTokenFromASnapshotProvesNothing(t *testing.T) {
	t.Parallel()
	server := withVersion1(t)
	server.Do("hset " + key + " window 3000")
	s := newStore(t, server.Client, only(0), redisstore.WithWindow(3*time.Second))
	former := mustClaim(t, s)
	server.Do("save")
	var heir guid.Lease
	require.Eventually(t, func() bool { heir, _ = claim(t, s); return heir != nil }, time.Minute, 10*time.Millisecond)
	server.Kill()
	server.Run()
	require.ErrorIs(t, extend(t, former), guid.ErrLeaseLost)
	require.NoError(t, extend(t, heir))
}

// beforeSwap is a hook that runs a function just before each request to write a record.
type beforeSwap func()

func (beforeSwap) DialHook(next redis.DialHook) redis.DialHook { return next }

func (beforeSwap) ProcessPipelineHook(next redis.ProcessPipelineHook) redis.ProcessPipelineHook {
	return next
}

func (f beforeSwap) ProcessHook(next redis.ProcessHook) redis.ProcessHook {
	return func(ctx context.Context, cmd redis.Cmder) error {
		if slices.Contains(cmd.Args(), "swap") {
			f()
		}
		return next(ctx, cmd)
	}
}

func TestLossBetweenReadAndWriteGrantsNothing(t *testing.T) {
	for name, lose := range map[string]func(*testing.T, *redistest.Server){
		"restart": func(_ *testing.T, s *redistest.Server) { restartFromSnapshot(s) },
		"flush":   func(_ *testing.T, s *redistest.Server) { s.Do("flushall") },
		"flush that another client has noticed": func(t *testing.T, s *redistest.Server) {
			s.Do("flushall")
			requireFenced(t, newStore(t, s.Client))
		},
	} {
		t.Run(name, func(t *testing.T) {
			server := withVersion1(t)
			c := server.NewClient()
			c.AddHook(beforeSwap(sync.OnceFunc(func() { lose(t, server) })))
			requireFenced(t, newStore(t, c, only(5)))
			assert.NotContains(t, fields(t, server), "5")
		})
	}
}
