package redisstore_test

import (
	"context"
	"encoding/json"
	"net"
	"os"
	"regexp"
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

const key = "snowguid:test"

func newStore(t *testing.T, c redis.UniversalClient, opts ...redisstore.Option) *redisstore.Store {
	s, err := redisstore.New(c, "test", opts...)
	require.NoError(t, err)
	return s
}

// withVersion1 starts a server that holds the version 1 hash as its own, with its fence long past.
func withVersion1(t *testing.T) *redistest.Server {
	server := redistest.Start(t, "")
	text, err := os.ReadFile("../../testdata/redisstore-v1.json")
	require.NoError(t, err)
	var fields map[string]string
	require.NoError(t, json.Unmarshal(text, &fields))
	ids := regexp.MustCompile(`(?s)\nrun_id:(\w+).*\nmaster_replid:(\w+)`).FindStringSubmatch(server.Client.Info(t.Context()).Val())
	fields["server"] = ids[1] + ids[2]
	require.NoError(t, server.Client.HSet(t.Context(), key, fields).Err())
	return server
}

func claim(t *testing.T, s guid.Store) (guid.Lease, error) {
	return s.Claim(t.Context(), guid.Standard(), time.Now())
}

func TestConformance(t *testing.T) {
	client := redistest.Start(t, "").Client
	storetest.Run(t, func(t *testing.T, first, last int64) guid.Store {
		t.Parallel()
		s, err := redisstore.New(client, t.Name(), redisstore.WithWorkers(first, last),
			redisstore.WithWindow(time.Second), redisstore.WithMaxSkew(500*time.Millisecond))
		require.NoError(t, err)
		return s
	})
}

func TestOpensVersion1(t *testing.T) {
	s := newStore(t, withVersion1(t).Client)
	for wantWorker, wantFloor := range []int64{1767225700123, 1767225800456, 1767225612000} {
		lease, err := claim(t, s)
		require.NoError(t, err)
		worker, floor, _ := lease.Info()
		assert.Equal(t, []int64{int64(wantWorker), wantFloor}, []int64{worker, floor.UnixMilli()})
	}
}

func TestFirstUseIsFencedForTwelveSeconds(t *testing.T) {
	server := redistest.Start(t, "")
	_, err := claim(t, newStore(t, server.Client))
	var retry *guid.RetryError
	require.ErrorAs(t, err, &retry)
	assert.Equal(t, 12001*time.Millisecond, retry.After)
	assert.EqualValues(t, -1, server.Client.TTL(t.Context(), key).Val())
}

func TestAnotherSetUpIsRefusedAndChangesNothing(t *testing.T) {
	c := withVersion1(t).Client
	before := c.HGetAll(t.Context(), key).Val()
	_, err := guid.Acquire(t.Context(), newStore(t, c), guid.WithLayout(guid.Twitter()))
	require.ErrorIs(t, err, guid.ErrInvalidLayout)
	for cause, option := range map[string]redisstore.Option{
		`window "10000", not "9000"`: redisstore.WithWindow(9 * time.Second),
		`skew "2000", not "3000"`:    redisstore.WithMaxSkew(3 * time.Second),
		"1024 is outside":            redisstore.WithWorkers(0, 1024),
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
		{"1 -5", "the record of worker 1 is damaged"}, {"fence soon", "the field fence is damaged"}, {"format 2", `format "2", not "1"`},
	} {
		server.Do("hset " + key + " " + damage[0])
		_, err = guid.Acquire(t.Context(), s)
		require.ErrorContains(t, err, damage[1])
	}
}

func TestClaimThatArrivesAfterItsMarkIsRefused(t *testing.T) {
	s := newStore(t, redistest.Start(t, "").Client, redisstore.WithWindow(time.Second), redisstore.WithMaxSkew(time.Hour))
	_, err := s.Claim(t.Context(), guid.Standard(), time.Now().Add(-time.Minute))
	require.ErrorContains(t, err, "the limit is 1s")
}

func TestReleaseSetsNoFence(t *testing.T) {
	server := withVersion1(t)
	g, err := guid.Acquire(t.Context(), newStore(t, server.Client))
	require.NoError(t, err)
	server.Do("flushall")
	require.NoError(t, g.Close())
	assert.Zero(t, server.Client.DBSize(t.Context()).Val())
}

func TestACL(t *testing.T) {
	server := withVersion1(t)
	server.Do("acl setuser ids on nopass ~snowguid:* +eval +evalsha +time +exists +del +hset +hget +hmget +hgetall +hvals")
	c := redis.NewClient(&redis.Options{Addr: server.Addr, Username: "ids", Password: "unused"})
	defer func() { require.NoError(t, c.Close()) }()
	_, err := guid.Acquire(t.Context(), newStore(t, c))
	require.ErrorContains(t, err, "allow it with +info in the ACL")

	server.Do("acl setuser ids +info")
	g, err := guid.Acquire(t.Context(), newStore(t, c))
	require.NoError(t, err)
	require.NoError(t, g.Close())
	server.Do("flushall")
	_, err = claim(t, newStore(t, c))
	require.ErrorAs(t, err, new(*guid.RetryError))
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
	s := newStore(t, withVersion1(t).Client)
	defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
	generators, jobs := make([]*guid.GUID, 1024), make(chan int)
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
	assert.Len(t, workers, 1024)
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
		"client is nil":  refusal(redisstore.New(nil, "x")),
		"Ring":           refusal(redisstore.New(new(redis.Ring), "x")),
		"name is empty":  refusal(redisstore.New(c, "")),
		"option is nil":  refusal(redisstore.New(c, "x", nil)),
		"2..1":           refusal(redisstore.New(c, "x", redisstore.WithWorkers(2, 1))),
		"window 0s":      refusal(redisstore.New(c, "x", redisstore.WithWindow(0))),
		"skew 1.5ms":     refusal(redisstore.New(c, "x", redisstore.WithMaxSkew(1500*time.Microsecond))),
		"within 0..2^53": refusal(redisstore.New(c, "x", redisstore.WithWorkers(0, 1<<53))),
	} {
		require.ErrorContains(t, err, cause)
	}
}
