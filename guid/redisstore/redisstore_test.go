package redisstore_test

import (
	"context"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/redisstore"
	"github.com/snowguid/snowguid/guid/storetest"
	"github.com/snowguid/snowguid/internal/redistest"
)

func TestConformance(t *testing.T) {
	client := redistest.Start(t, "").Client
	storetest.Run(t, func(t *testing.T, first, last int64) guid.Store {
		t.Parallel()
		s, err := redisstore.New(client, t.Name(), redisstore.WithWorkers(first, last),
			redisstore.WithWindow(time.Second), redisstore.WithMaxSkew(500*time.Millisecond))
		require.NoError(t, err)
		return s
	}, storetest.WithCrash(func(*testing.T, guid.Lease) {})) // a lease expires by itself
}

func TestAnotherSetUpIsRefusedAndChangesNothing(t *testing.T) {
	c := withVersion1(t).Client
	before := c.HGetAll(t.Context(), key).Val()
	_, err := guid.Acquire(t.Context(), newStore(t, c), guid.WithLayout(guid.Twitter()))
	require.ErrorIs(t, err, guid.ErrInvalidLayout)
	for cause, option := range map[string]redisstore.Option{
		`"10000 2000" ms, not "9000 2000"`:  redisstore.WithWindow(9 * time.Second),
		`"10000 2000" ms, not "10000 3000"`: redisstore.WithMaxSkew(3 * time.Second),
		"1024 is outside":                   redisstore.WithWorkers(0, 1024),
	} {
		_, err := guid.Acquire(t.Context(), newStore(t, c, option))
		require.ErrorContains(t, err, cause)
	}
	assert.Equal(t, before, c.HGetAll(t.Context(), key).Val())
}

func TestDamageIsNeverAFreshStart(t *testing.T) {
	server := withVersion1(t)
	s := newStore(t, server.Client, redisstore.WithWorkers(0, 1))
	server.Do("hset " + key + " 0 garbage")
	g, err := guid.Acquire(t.Context(), s)
	require.NoError(t, err)
	assert.EqualValues(t, 1, g.Worker())
	require.NoError(t, g.Close())

	for _, damage := range [][2]string{
		{"1 -5", "is damaged, and needs a reset"}, {"fence soon", "the field fence or layout is damaged"}, {"format 2", `format "2", not "1"`},
	} {
		server.Do("hset " + key + " " + damage[0])
		_, err = guid.Acquire(t.Context(), s)
		require.ErrorContains(t, err, damage[1])
	}
}

func TestNameStaysText(t *testing.T) {
	c, name := redistest.Start(t, "").Client, "a') redis.call('flushall') --\r\n{b} *"
	s, err := redisstore.New(c, name)
	require.NoError(t, err)
	_, err = claim(t, s)
	require.ErrorAs(t, err, new(*guid.RetryError))
	assert.Equal(t, []string{"snowguid:" + name}, c.Keys(t.Context(), "*").Val())
}

func TestEveryWorkerOfAFleetGetsItsOwnNumberAndLeavesNoGoroutine(t *testing.T) {
	size := fleetSize(1024)
	s := newStore(t, withVersion1(t).Client, redisstore.WithWorkers(0, int64(size)-1))
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	generators, jobs := make([]*guid.GUID, size), make(chan int)
	var wg sync.WaitGroup
	for range 16 {
		wg.Go(func() {
			for i := range jobs {
				var err error
				generators[i], err = guid.Acquire(t.Context(), s)
				assert.NoError(t, err)
			}
		})
	}
	for i := range generators {
		jobs <- i
	}
	close(jobs)
	wg.Wait()

	_, err := claim(t, s)
	require.ErrorIs(t, err, guid.ErrNoWorker)
	workers := map[int64]bool{}
	for _, g := range generators {
		workers[g.Worker()] = true
		require.NoError(t, g.Close())
	}
	assert.Len(t, workers, size)
}

func TestAcquireEndsWithItsContextThoughTheServerNeverAnswers(t *testing.T) {
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	c := redis.NewClient(&redis.Options{Addr: silent.Addr().String(), ReadTimeout: -1})
	ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
	defer cancel()
	_, err = guid.Acquire(ctx, newStore(t, c))
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NoError(t, silent.Close())
	require.NoError(t, c.Close())
}

func TestBadSettingsAreRefused(t *testing.T) {
	c := new(redis.Client)
	refusal := func(_ *redisstore.Store, err error) error { return err }
	for cause, err := range map[string]error{
		"name is empty": refusal(redisstore.New(c, "")),
		"option is nil": refusal(redisstore.New(c, "x", nil)),
		"2..1":          refusal(redisstore.New(c, "x", redisstore.WithWorkers(2, 1))),
		"window 0s":     refusal(redisstore.New(c, "x", redisstore.WithWindow(0))),
		"skew 1.5ms":    refusal(redisstore.New(c, "x", redisstore.WithMaxSkew(1500*time.Microsecond))),
	} {
		require.ErrorContains(t, err, cause)
	}
}

func TestOnlyKnownClientsAreAccepted(t *testing.T) {
	type wrapper struct{ *redis.Client }
	type incomparable struct {
		*redis.Client
		_ []int
	}
	for _, test := range []struct {
		client redis.UniversalClient
		cause  string
	}{
		{nil, "the client is nil"},
		{(*redis.Client)(nil), "the client is nil"},
		{(*redis.ClusterClient)(nil), "the client is nil"},
		{(*redis.Ring)(nil), "a *redis.Ring may move a key"},
		{new(redis.Ring), "a *redis.Ring may move a key"},
		{new(redis.MultiDBClient), "a *redis.MultiDBClient may move a key"},
		{wrapper{new(redis.Client)}, "wrapper may move a key"},
		{incomparable{}, "incomparable may move a key"},
	} {
		_, err := redisstore.New(test.client, "x")
		require.ErrorContains(t, err, test.cause)
	}
}
