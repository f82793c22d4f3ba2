package sqlfunction

import (
	"database/sql"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

var allLayouts = append(presets,
	"epoch=1960-01-01T00:00:00.5Z tick=1ms bits=time:43,worker:5,sequence:15",
	"epoch=2020-01-01T00:00:00Z tick=1µs bits=time:52,worker:11,sequence:0",
	"epoch=2020-01-01T00:00:00Z tick=50ms bits=time:34,sequence:24,worker:5",
)

func TestFillsAColumnInEveryLayout(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	for _, name := range allLayouts {
		l := parse(t, name)
		reinstall(t, pg, l)
		pg.Exec("CREATE TABLE messages (id bigint PRIMARY KEY DEFAULT snowguid_next(), n int)")
		start := time.Now()
		ids, err := query(t.Context(), pg.DB, "INSERT INTO messages (n) SELECT generate_series(1, 5000) RETURNING id")
		require.NoError(t, err, name)
		require.Len(t, ids, 5000)
		assert.IsIncreasing(t, ids, name)
		for _, id := range []guid.ID{ids[0], ids[4999]} {
			parts := decode(t, l, id)
			assert.Equal(t, workerIn(l), parts.Worker, name)
			assert.WithinRange(t, parts.Time, start.Add(-l.Tick), time.Now(), name)
		}
	}
}

func TestBadArgumentsGiveNoSQL(t *testing.T) {
	t.Parallel()
	_, err := sqlstore.PostgresFunction(guid.Standard(), 1024)
	require.ErrorIs(t, err, guid.ErrInvalidWorker)
	_, err = sqlstore.PostgresFunction(guid.Layout{}, 0)
	require.ErrorIs(t, err, guid.ErrInvalidLayout)
}

func TestQuietIDsAreSpreadOverTheLowerHalf(t *testing.T) {
	t.Parallel()
	pg, l := sqltest.Postgres(t), guid.Standard()
	reinstall(t, pg, l)
	ids, err := query(t.Context(), pg.DB, "SELECT snowguid_next() FROM generate_series(1, 400) WHERE pg_sleep(0.001) IS NOT NULL")
	require.NoError(t, err)
	var shards [4]int
	for _, id := range ids {
		shards[id%4]++
		require.LessOrEqual(t, decode(t, l, id).Sequence, int64(2048)) // the first may share the installation's tick
	}
	for _, count := range shards {
		assert.InDelta(t, 100, count, 55) // over six standard deviations
	}
}

func TestSessionsWaitWhenATickIsUsedUp(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off")
	for _, name := range narrowLayouts {
		for _, cache := range []string{"1", "100"} {
			l := parse(t, name)
			reinstall(t, pg, l)
			pg.Exec("ALTER SEQUENCE snowguid_last_id CACHE " + cache)
			ids := inParallel(t, pg.DB, 8, 8)
			assert.Zero(t, repeats(ids), name)
			assert.Less(t, slices.Max(ids), l.MinID(time.Now().Add(l.Tick)), "IDs gained on the clock: %s, cache %s", name, cache)
		}
	}
}

// inParallel takes n IDs in each of several sessions, and checks that each session's increase.
func inParallel(t *testing.T, db *sql.DB, sessions, n int) []guid.ID {
	ids := make([][]guid.ID, sessions)
	var wg sync.WaitGroup
	for i := range ids {
		wg.Go(func() {
			var err error
			if ids[i], err = query(t.Context(), db, selectIDs, n); assert.NoError(t, err) {
				assert.IsIncreasing(t, ids[i])
			}
		})
	}
	wg.Wait()
	return slices.Concat(ids...)
}

func TestAUsualCallTakesNoLock(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	reinstall(t, pg, parse(t, "epoch=2020-01-01T00:00:00Z tick=1s bits=time:31,worker:10,sequence:12"))
	var err error
	for range 10 { // again, if a tick ends in between
		holder, caller := begin(t, pg.DB), begin(t, pg.DB)
		one(t, holder)
		exec(t, holder, "SELECT pg_advisory_xact_lock(x'736e6f7767756964'::bigint)")
		exec(t, caller, "SET LOCAL lock_timeout = '10ms'")
		if _, err = query(t.Context(), caller, selectIDs, 10); err == nil {
			break
		}
		require.NoError(t, holder.Rollback())
	}
	require.NoError(t, err)
}

func TestOpenAndCancelledStatementsHoldNoLock(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	reinstall(t, pg, parse(t, narrow)) // so that the timeout falls in a wait, under the lock
	open := begin(t, pg.DB)
	require.NoError(t, install(t, open, parse(t, narrow), worker)) // as in a long migration
	last := one(t, open)

	cancelled := begin(t, pg.DB)
	exec(t, cancelled, "SAVEPOINT start; SET LOCAL statement_timeout = '100ms'")
	_, err := query(t.Context(), cancelled, selectIDs, 1000)
	require.ErrorContains(t, err, "statement timeout")
	exec(t, cancelled, "ROLLBACK TO start")

	other := begin(t, pg.DB)
	exec(t, other, "SET LOCAL lock_timeout = '5s'")
	assert.Greater(t, one(t, other), last)
}

// A real pause between two steps of a call is too rare for a soak to find what it breaks.
func TestPausesInsideACallRepeatNoID(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off")
	pg.Exec(`CREATE SCHEMA slow;
		CREATE FUNCTION slow.pause(chance float) RETURNS void LANGUAGE sql AS $$ SELECT pg_sleep(0.01) WHERE random() < chance $$;
		CREATE FUNCTION slow.nextval(regclass) RETURNS bigint LANGUAGE sql AS $$ SELECT slow.pause(0.1); SELECT nextval($1) $$;
		CREATE FUNCTION slow.setval(regclass, bigint) RETURNS bigint LANGUAGE sql AS $$ SELECT slow.pause(0.5); SELECT setval($1, $2) $$`)
	calls := regexp.MustCompile(`(?:pg_catalog\.)?((?:next|set)val\(%)`)
	for _, c := range []struct{ bits, cache string }{
		{"worker:20,sequence:3", "1"},
		{"worker:20,sequence:3", "8388608"}, // as long as a whole tick, gap and all
		{"worker:1,sequence:3", "1"},
		{"worker:0,sequence:3", "1"},
		{"sequence:3,worker:20", "100"},
	} {
		empty(pg)
		l := parse(t, "epoch=2020-01-01T00:00:00Z tick=5ms bits=time:40,"+c.bits)
		source := text(t, l, workerIn(l))
		require.Regexp(t, calls, source)
		pg.Exec(calls.ReplaceAllString(source, "slow.$1"))
		pg.Exec("ALTER SEQUENCE snowguid_last_id CACHE " + c.cache)
		ids := inParallel(t, pg.DB, 8, 30)
		assert.Zero(t, repeats(ids), c)
		assert.Less(t, slices.Max(ids), l.MinID(time.Now().Add(l.Tick)), "IDs gained on the clock: %v", c)
	}
}
