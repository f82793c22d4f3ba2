package redisstore_test

import (
	"encoding/json"
	"os"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/redisstore"
	"github.com/snowguid/snowguid/internal/redistest"
)

const (
	key      = "snowguid:test"
	oldFence = 1767225612000 // of the pinned hashes
	year     = 365 * 24 * time.Hour
)

func newStore(tb testing.TB, c redis.UniversalClient, opts ...redisstore.Option) *redisstore.Store {
	s, err := redisstore.New(c, "test", opts...)
	require.NoError(tb, err)
	return s
}

// fleetSize is n, or less under the race detector, where so many renewals can take all of a busy machine.
func fleetSize(n int) int {
	if build, ok := debug.ReadBuildInfo(); ok && slices.Contains(build.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return n / 8
	}
	return n
}

func only(worker int64) redisstore.Option { return redisstore.WithWorkers(worker, worker) }

// pinned returns a hash from testdata as server's own, with its fence long past.
func pinned(tb testing.TB, server *redistest.Server, file string) (fields map[string]string) {
	text, err := os.ReadFile("../../testdata/" + file)
	require.NoError(tb, err)
	require.NoError(tb, json.Unmarshal(text, &fields))
	ids := regexp.MustCompile(`(?s)\nrun_id:(\w+).*\nmaster_replid:(\w+)`).FindStringSubmatch(server.Client.Info(tb.Context()).Val())
	fields["server"] = ids[1] + ids[2]
	return fields
}

func putVersion1(tb testing.TB, server *redistest.Server) *redistest.Server {
	require.NoError(tb, server.Client.HSet(tb.Context(), key, pinned(tb, server, "redisstore-v1.json")).Err())
	return server
}

func withVersion1(tb testing.TB) *redistest.Server { return putVersion1(tb, redistest.Start(tb, "")) }

func fields(t *testing.T, server *redistest.Server) map[string]string {
	all, err := server.Client.HGetAll(t.Context(), key).Result()
	require.NoError(t, err)
	return all
}

func set(t *testing.T, server *redistest.Server, field, value string) {
	require.NoError(t, server.Client.HSet(t.Context(), key, field, value).Err())
}

// in returns the time d from now, as the hash holds it.
func in(d time.Duration) string { return strconv.FormatInt(time.Now().Add(d).UnixMilli(), 10) }

func restartFromSnapshot(server *redistest.Server) {
	server.Await("info persistence", "rdb_bgsave_in_progress:0") // for a replica
	server.Do("save")
	server.Kill()
	server.Run()
}

func claim(tb testing.TB, s guid.Store) (guid.Lease, error) {
	return s.Claim(tb.Context(), guid.Standard(), time.Now())
}

func mustClaim(t *testing.T, s guid.Store) guid.Lease {
	lease, err := claim(t, s)
	require.NoError(t, err)
	return lease
}

// requireFenced checks that a claim is told to wait, and returns for how long.
func requireFenced(t *testing.T, s guid.Store) time.Duration {
	_, err := claim(t, s)
	var retry *guid.RetryError
	require.ErrorAs(t, err, &retry)
	require.ErrorContains(t, err, "earlier leases must run out")
	return retry.After
}

func extend(t *testing.T, lease guid.Lease) error {
	_, _, window := lease.Info()
	return lease.Extend(t.Context(), time.Now().Add(window).Truncate(time.Millisecond))
}
