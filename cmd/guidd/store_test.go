//go:build unix

package main

import (
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/redistest"
	"github.com/snowguid/snowguid/internal/sqltest"
)

// password needs every kind of escaping.
const password = `hunter2 @/:?#&%"`

var userinfo = url.UserPassword("ids", password).String()

func TestEachKindOfStoreServesListsAndResets(t *testing.T) {
	skipIfShort(t)
	for kind, address := range map[string]func(*testing.T) string{
		"file":   func(t *testing.T) string { return "file:" + t.TempDir() },
		"sqlite": func(t *testing.T) string { return "sqlite:" + filepath.Join(t.TempDir(), "a #%.db") },
		"postgres, through PgBouncer": func(t *testing.T) string {
			s := sqltest.Postgres(t)
			s.Exec("CREATE USER ids SUPERUSER PASSWORD '" + password + "'")
			return "postgres://" + userinfo + "@" + sqltest.PgBouncer(t, s).Addr + "/test"
		},
		"mysql": func(t *testing.T) string {
			s := sqltest.MySQL(t)
			s.Exec("CREATE USER ids IDENTIFIED BY '" + password + "'")
			s.Exec("GRANT ALL ON test.* TO ids")
			return "mysql://" + userinfo + "@" + s.Addr + "/test?timeout=3s"
		},
		"redis": func(t *testing.T) string {
			s := redistest.Start(t, "")
			require.NoError(t, s.Client.Do(t.Context(), "acl", "setuser", "ids", "on", ">"+password, "~*", "+@all").Err())
			return "redis://" + userinfo + "@" + s.Addr
		},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			store := []string{"-store", address(t), "-name", "it's ours"}
			p := start(t, "GUIDD_STORE="+store[1]+"\n", "-name", store[3], "-workers", "9", "-layout", "Twitter")
			parts, err := guid.Twitter().Decode(p.ask(t, "POST /v1/ids").IDs[0])
			require.NoError(t, err)
			assert.EqualValues(t, 9, parts.Worker)
			assert.WithinDuration(t, time.Now(), parts.Time, time.Minute)

			for range 2 {
				stdout, stderr, _ := guidd(append([]string{"reserve", "-layout", "twitter", "12", "Bob's import"}, store...)...)
				assert.Equal(t, `worker 12 is reserved for "Bob's import"`+"\n", stdout+stderr)
			}
			table, _, _ := guidd(append([]string{"workers"}, store...)...)
			assert.Regexp(t, fmt.Sprintf(`^WORKER +STATE +HOLDER +MARK\n9 +held +\S+:%d +20\S+Z\n12 +reserved +Bob's import +-\n$`, p.Process.Pid), table)
			for _, c := range [][2]string{
				{"reset 9 -force", "^1 .*worker is held"}, {"reserve -layout twitter 9 x", "^1 .*worker is held"},
				{"reserve -layout twitter 12 x", `^1 .*reserved for "Bob's import"`}, {"reserve 13 x", "^1 .*invalid layout"},
				{"reset 12", `^1 .*reserved for "Bob's import".*add -force`}, {"reset 12 -force", "^0 .*could repeat.*\nworker 12 is free"},
			} {
				stdout, stderr, status := guidd(append(strings.Fields(c[0]), store...)...)
				assert.Regexp(t, c[1], fmt.Sprint(status, " ", stderr, stdout), c[0])
			}

			p.terminate(t)
			assert.Equal(t, guid.WorkerFree, workersOf(t, store...)[0].State)
			assert.NotContains(t, p.output(), "hunter2")
			label, _, _ := strings.Cut(strings.Replace(store[1], userinfo+"@", "", 1), "?")
			assert.Regexp(t, `^[^\n]* store="?`+regexp.QuoteMeta(label)+`"? name="it's ours" layout="epoch=2010`, p.output())
		})
	}
}

func TestFailureNamesItsCauseAndNoPassword(t *testing.T) {
	t.Parallel()
	pg, my, redis := sqltest.Postgres(t), sqltest.MySQL(t), redistest.Start(t, "")
	servers := map[string]string{"postgres": pg.Addr + "/test", "mysql": my.Addr + "/test", "redis": redis.Addr + "/0"}
	refused := func(cause string, args ...string) {
		stdout, stderr, status := guidd(args...)
		assert.NotContains(t, stdout+stderr, "hunter2", args)
		assert.Regexp(t, cause, stderr, args)
		assert.NotZero(t, status)
	}
	redis.Do("acl setuser ids on >right")
	pg.Exec("CREATE USER ids PASSWORD 'right'")
	for scheme, server := range servers {
		sound := scheme + "://" + userinfo + "@" + server
		refused("(?i)authentication failed|access denied|WRONGPASS", "workers", "-store", sound)
		refused("(?i)authentication failed|access denied|WRONGPASS", "serve", "-listen", "127.0.0.1:0", "-store", sound)
		if scheme != "redis" {
			refused("(?i)authentication failed|access denied", "workers", "-store", scheme+"://"+server+"?user=ids&password=hunter2")
		}
		refused("unexpected argument", "serve", sound)
		refused("invalid value", "serve", "-layout", sound)
		refused("-store: ", "workers", "-store", sound+"?sslmode=x&timeout=x&password=hunter2")
		for _, raw := range []string{"hunter2%zz", "hunter2/x", "1/hunter2", "hunter2#x", "1?hunter2", "hunter2 x"} {
			refused("percent-encode", "serve", "-store", scheme+"://ids:"+raw+"@"+server)
		}
	}
	for address, cause := range map[string]string{
		pg.DSN() + "&schema=public": "unrecognized configuration", "mysql://root@" + my.Addr: "names no database", "redis://" + redis.Addr + "/99": "DB index",
		"sqlite:" + t.TempDir() + "/missing/x": "unable to open", "file:" + os.Args[0] + "/x": "not a directory",
	} {
		refused(cause, "serve", "-listen", "127.0.0.1:0", "-workers", "1", "-store", address)
	}
	pg.Kill()
	my.Kill()
	redis.Kill()
	for scheme, server := range servers {
		refused("connection refused", "workers", "-store", scheme+"://"+userinfo+"@"+server)
	}
}

func TestListOfPostgresHostsFollowsThePrimary(t *testing.T) {
	t.Parallel()
	primary := sqltest.Postgres(t)
	standby, next := primary.Replica(), primary.Replica()
	store := "postgres://postgres@" + standby.Addr + "," + primary.Addr + "," + next.Addr + "/test"
	p := start(t, "-store", store)
	require.Eventually(t, func() bool {
		var copied bool
		return next.DB.QueryRow("SELECT count(*) = 1 FROM snowguid_workers WHERE name <> ''").Scan(&copied) == nil && copied
	}, time.Minute, 20*time.Millisecond)
	primary.Kill()
	next.Promote()
	p.awaitRenewal(t)
	assert.Len(t, p.ask(t, "POST /v1/ids").IDs, 1)
	p.terminate(t)
}

// awaitRenewal returns once the store has confirmed a later reservation.
func (p *process) awaitRenewal(t *testing.T) {
	t.Helper()
	const name = "guidd_reserved_until_timestamp_seconds"
	before := p.metric(t, name)
	p.awaitMetric(t, name, func(until float64) bool { return until > before })
}

func TestRedisClusterWorksFromAnyNode(t *testing.T) {
	t.Parallel()
	nodes, down := redistest.StartCluster(t, 2), redistest.Start(t, "") // the second node has no slot
	down.Kill()
	for _, p := range []*process{
		launch(t, "-store", "redis://"+nodes[1].Addr),
		launch(t, "-store", "redis://"+down.Addr+"?addr="+nodes[1].Addr),
	} {
		p.await(t, "POST /v1/ids", "^200")
	}
	assert.Len(t, workersOf(t, "-store", "redis://"+nodes[1].Addr), 2)
}

func TestRedisSentinelFollowsAFailover(t *testing.T) {
	t.Parallel()
	primary, replica := redistest.Start(t, ""), redistest.Start(t, "")
	replica.Follow(primary)
	sentinel := redistest.StartSentinel(t, primary.Port)
	p := launch(t, "-store", "redis://"+sentinel.Addr+"?master_name="+redistest.Primary)
	p.await(t, "GET /readyz", "^503 .*redisstore.*try again in") // a new Redis grants no claim at first
	p.await(t, "POST /v1/ids", "^200")
	primary.Kill()
	replica.Await("info replication", "role:master")
	p.awaitRenewal(t)
	p.await(t, "POST /v1/ids", "^200")
}
