package sqlfunction

import (
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

func TestFillsAColumnInEveryLayout(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	for _, name := range append(presets,
		"epoch=1960-01-01T00:00:00Z tick=1ms bits=time:43,worker:5,sequence:15",
		"epoch=2020-01-01T00:00:00Z tick=1µs bits=time:52,worker:11,sequence:0",
		"epoch=2020-01-01T00:00:00Z tick=50ms bits=time:34,sequence:24,worker:5",
	) {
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
			assert.EqualValues(t, worker, parts.Worker, name)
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

// narrow has four IDs in 20 ms, so that even a slow server uses up every tick.
const narrow = "epoch=2020-01-01T00:00:00Z tick=20ms bits=time:38,worker:5,sequence:2"

func TestSessionsWaitWhenATickIsUsedUp(t *testing.T) {
	t.Parallel()
	pg, l := sqltest.Postgres(t), parse(t, narrow)
	reinstall(t, pg, l)
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() {
			ids, err := query(t.Context(), pg.DB, selectIDs, 15)
			if assert.NoError(t, err) {
				assert.LessOrEqual(t, slices.Max(ids), l.MinID(time.Now().Add(4*l.Tick)), "IDs gained on the clock") // 8 calls can span 3 ticks
			}
		})
	}
	wg.Wait()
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
	pg.Exec(`
		CREATE FUNCTION pause() RETURNS void LANGUAGE sql AS $$ SELECT pg_sleep(0.01) WHERE random() < 0.3 $$;
		CREATE FUNCTION slow_nextval(regclass) RETURNS bigint LANGUAGE sql AS $$ SELECT public.pause(); SELECT nextval($1) $$;
		CREATE FUNCTION slow_setval(regclass, bigint) RETURNS bigint LANGUAGE sql AS $$ SELECT public.pause(); SELECT setval($1, $2) $$`)
	text, err := sqlstore.PostgresFunction(parse(t, "epoch=2020-01-01T00:00:00Z tick=5ms bits=time:40,worker:5,sequence:3"), worker)
	require.NoError(t, err)
	require.Regexp(t, `(?s)nextval\(.*setval\(`, text)
	pg.Exec(strings.NewReplacer("nextval(", "public.slow_nextval(", "setval(", "public.slow_setval(").Replace(text))

	var ids [8][]guid.ID
	var wg sync.WaitGroup
	for i := range ids {
		wg.Go(func() {
			var err error
			if ids[i], err = query(t.Context(), pg.DB, selectIDs, 60); assert.NoError(t, err) {
				assert.IsIncreasing(t, ids[i])
			}
		})
	}
	wg.Wait()
	assert.Zero(t, repeats(ids[:]...))
}
