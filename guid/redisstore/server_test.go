package redisstore_test

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"strings"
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

func documentedACL(t *testing.T) string {
	page, err := os.ReadFile("../../docs/redis.md")
	require.NoError(t, err)
	line := regexp.MustCompile(`ACL SETUSER ids on >PASSWORD .*`).Find(page)
	require.NotNil(t, line)
	return string(line)
}

func asUser(t *testing.T, o redis.UniversalOptions) redis.UniversalClient {
	o.Username, o.Password = "ids", "PASSWORD"
	c := redis.NewUniversalClient(&o)
	t.Cleanup(func() { assert.NoError(t, c.Close()) })
	return c
}

// exercise takes a store, whose fence has passed, through every command of the script.
func exercise(t *testing.T, s *redisstore.Store, lose func()) {
	lease := mustClaim(t, s)
	require.NoError(t, extend(t, lease))
	require.NoError(t, s.Reset(t.Context(), 1, false))
	lose()
	requireFenced(t, s)
	require.NoError(t, extend(t, lease))
	require.NoError(t, lease.Release(t.Context(), time.Now()))
	worker, _, _ := lease.Info()
	assert.Equal(t, guid.WorkerFree, states(t, s)[worker])
}

func TestDocumentedACLAllowsADatabaseAndAName(t *testing.T) {
	server := withVersion1(t)
	server.Do("move " + key + " 3")
	server.Do(documentedACL(t))
	s := newStore(t, asUser(t, redis.UniversalOptions{Addrs: []string{server.Addr}, DB: 3, ClientName: "api"}))
	exercise(t, s, func() { server.Do("flushall") })
	assert.Regexp(t, `name=api .* db=3 `, server.Client.ClientList(t.Context()).Val())
}

func TestDocumentedACLFollowsAMigratingSlot(t *testing.T) {
	t.Parallel()
	nodes := redistest.StartCluster(t, 2)
	from, to := putVersion1(t, nodes[0]), nodes[1]
	from.Do(documentedACL(t))
	to.Do(documentedACL(t))
	setSlot := func(on *redistest.Server, state string, node *redistest.Server) {
		id, err := node.Client.Do(t.Context(), "cluster", "myid").Text()
		require.NoError(t, err)
		on.Do(fmt.Sprintf("cluster setslot %d %s %s", on.Client.ClusterKeySlot(t.Context(), key).Val(), state, id))
	}
	s := newStore(t, asUser(t, redis.UniversalOptions{Addrs: []string{from.Addr, to.Addr}, ClientName: "api"}))
	exercise(t, s, func() {
		setSlot(to, "importing", from)
		setSlot(from, "migrating", to)
		from.Do("migrate 127.0.0.1 " + to.Port + " " + key + " 0 20000")
	})
	setSlot(to, "node", to)
	setSlot(from, "node", to)
	assert.Equal(t, fields(t, to)["server"], pinned(t, to, "redisstore-v1.json")["server"])
	assert.Len(t, states(t, s), 3)
}

func TestINFODeniedIsBlamedOnTheACL(t *testing.T) {
	server := redistest.Start(t, "")
	server.Do(documentedACL(t) + " -info")
	_, err := guid.Acquire(t.Context(), newStore(t, asUser(t, redis.UniversalOptions{Addrs: []string{server.Addr}})))
	require.ErrorContains(t, err, "allow it with +info in the ACL")
}

func TestINFOUnavailablePointsToTheSQLStore(t *testing.T) {
	for cause, config := range map[string]string{
		"(?i)unknown":             `rename-command INFO ""`,
		"not allowed from script": "rename-command INFO \"\"\nrename-command SUBSCRIBE INFO",
		"it shows no run_id":      "rename-command INFO \"\"\nrename-command ECHO INFO",
	} {
		server := redistest.Start(t, config)
		_, err := guid.Acquire(t.Context(), newStore(t, server.Client))
		require.ErrorContains(t, err, "this server does not give it; use package sqlstore")
		assert.Regexp(t, cause, err.Error())
		assert.NotContains(t, err.Error(), "ACL")
		assert.Empty(t, fields(t, server))
	}
}

func TestReadOnlyClientsAreToldWhy(t *testing.T) {
	t.Parallel()
	primary, replica := redistest.Start(t, ""), redistest.Start(t, "replica-read-only no") // so only the store refuses
	replica.Follow(primary)
	sentinel := redistest.StartSentinel(t, primary.Port)
	readOnly := redis.NewFailoverClient(&redis.FailoverOptions{
		MasterName: redistest.Primary, SentinelAddrs: []string{sentinel.Addr}, ReplicaOnly: true,
	})
	defer func() { require.NoError(t, readOnly.Close()) }()
	for _, c := range []*redis.Client{replica.Client, readOnly} {
		_, err := guid.Acquire(t.Context(), newStore(t, c))
		require.ErrorContains(t, err, "a read-only or replica-only client cannot work")
	}
	assert.Empty(t, fields(t, replica))
}

// churn keeps writing new keys until the test ends, and returns once some have been evicted.
func churn(t *testing.T, server *redistest.Server, ttl time.Duration) {
	var wg sync.WaitGroup
	t.Cleanup(wg.Wait)
	wg.Go(func() {
		for i, value := 0, strings.Repeat("v", 64<<10); t.Context().Err() == nil; i++ {
			burst := server.Client.Pipeline() // as large as the memory, so the churn is as hard on a slow machine
			for j := range 64 {
				burst.Set(t.Context(), strconv.Itoa(64*i+j), value, ttl)
			}
			_, _ = burst.Exec(t.Context())
			time.Sleep(50 * time.Millisecond)
		}
	})
	require.Eventually(t, func() bool {
		return !strings.Contains(server.Client.Info(t.Context(), "stats").Val(), "evicted_keys:0")
	}, time.Minute, 10*time.Millisecond)
}

func TestEvictionIsNamedAndEndsEveryWait(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "maxmemory 4mb\nmaxmemory-policy allkeys-lru")
	churn(t, server, 0)
	s := newStore(t, server.Client)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			_, err := guid.Acquire(ctx, s)
			assert.ErrorContains(t, err, "eviction under maxmemory-policy allkeys-lru")
		})
	}
	wg.Wait()
	require.NoError(t, ctx.Err())
}

func TestEvictionAtEveryRequestIsNamed(t *testing.T) {
	server := redistest.Start(t, "maxmemory 1\nmaxmemory-policy allkeys-lru")
	_, err := claim(t, newStore(t, server.Client))
	require.ErrorContains(t, err, "eviction under maxmemory-policy allkeys-lru")
	require.NotErrorAs(t, err, new(*guid.RetryError))
}

func TestVolatileEvictionSparesTheHash(t *testing.T) {
	t.Parallel()
	server := redistest.Start(t, "maxmemory 4mb\nmaxmemory-policy volatile-lru")
	churn(t, server, time.Hour)
	s := newStore(t, server.Client, redisstore.WithWindow(500*time.Millisecond), redisstore.WithMaxSkew(time.Second))
	g, err := guid.Acquire(t.Context(), s)
	require.NoError(t, err)
	require.NoError(t, g.Close())
}
