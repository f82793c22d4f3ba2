package sqlfunction

import (
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/sqltest"
)

func TestRunningTheTextAgain(t *testing.T) {
	t.Parallel()
	pg, l := sqltest.Postgres(t), guid.Standard()
	clock := pg.FakeClock()
	var wg sync.WaitGroup
	for range 8 {
		wg.Go(func() { assert.NoError(t, install(t, pg.DB, l, worker), "all at once") })
	}
	wg.Wait()
	ids := take(t, pg.DB, 10)
	clock.Set(-time.Hour) // only the sequence now keeps IDs apart

	require.NoError(t, install(t, pg.DB, l, worker))
	ids = append(ids, one(t, pg.DB))

	require.ErrorContains(t, install(t, pg.DB, guid.Twitter(), 5), "has another layout than "+guid.Twitter().String())
	ids = append(ids, one(t, pg.DB))

	require.NoError(t, install(t, pg.DB, l, 5))
	ids = append(ids, one(t, pg.DB))
	assert.EqualValues(t, 5, decode(t, l, ids[len(ids)-1]).Worker)
	require.ErrorContains(t, install(t, pg.DB, l, worker), "has left worker 31 for worker 5")

	pg.Exec("DROP FUNCTION snowguid_next")
	require.ErrorContains(t, install(t, pg.DB, guid.Twitter(), 5), "has served another layout")
	require.NoError(t, install(t, pg.DB, l, worker))
	assert.IsIncreasing(t, append(ids, one(t, pg.DB)))
}

func TestAnOldSnapshotCannotUndoAChangeOfWorker(t *testing.T) {
	t.Parallel()
	pg, l := sqltest.Postgres(t), guid.Standard()
	require.NoError(t, install(t, pg.DB, l, worker))
	stale := begin(t, pg.DB)
	exec(t, stale, "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; SELECT 1")
	require.NoError(t, install(t, pg.DB, l, 5))
	require.ErrorContains(t, install(t, stale, l, worker), "READ COMMITTED")
}

func TestNoIDIsInATickThatBeganBeforeTheInstallation(t *testing.T) {
	t.Parallel()
	pg, l := sqltest.Postgres(t), parse(t, "epoch=2020-01-01T00:00:00Z tick=500ms bits=time:32,worker:5,sequence:12")
	clock, mark := pg.FakeClock(), time.Now()
	require.NoError(t, install(t, pg.DB, l, worker))
	clock.Set(-time.Hour)
	assert.True(t, decode(t, l, one(t, pg.DB)).Time.After(mark))
}

func TestSearchPathNeverMakesASecondCopy(t *testing.T) {
	t.Parallel()
	const odd = `"O'Neil ""$body$"" %s; \"`
	pg, l := sqltest.Postgres(t), guid.Standard()
	pg.Exec("CREATE SCHEMA " + odd)
	conn := connect(t, pg.DB)
	exec(t, conn, "SET search_path = "+odd)
	require.NoError(t, install(t, conn, l, worker))

	require.ErrorContains(t, install(t, pg.DB, l, worker), "worker 31 is in use: call "+odd+".snowguid_next()")
	_, err := query(t.Context(), pg.DB, "SELECT last_value FROM snowguid_last_id")
	require.ErrorContains(t, err, "does not exist", "a refusal creates nothing")
	require.NoError(t, install(t, pg.DB, l, 5))

	// A caller's own objects of the same names take no part.
	last := one(t, conn)
	exec(t, conn, `CREATE TEMP SEQUENCE snowguid_last_id; CREATE TEMP SEQUENCE snowguid_flush;
		CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql AS $$ SELECT timestamptz '2080-01-01Z' $$;
		SET search_path = pg_temp, public, pg_catalog`)
	ids, err := query(t.Context(), conn, "SELECT "+odd+".snowguid_next()")
	require.NoError(t, err)
	assert.Greater(t, ids[0], last)
	assert.EqualValues(t, worker, decode(t, l, ids[0]).Worker)
	assert.WithinDuration(t, time.Now(), decode(t, l, ids[0]).Time, time.Minute)
}

func TestOrdinaryRolesInstallAndCall(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	owner, writer := role(pg, "owner", pg.Addr), role(pg, "writer", pg.Addr)
	pg.Exec("GRANT CREATE ON SCHEMA public TO owner")
	require.NoError(t, install(t, owner, guid.Standard(), worker))
	exec(t, owner, "CREATE TABLE messages (id bigint PRIMARY KEY DEFAULT snowguid_next()); GRANT INSERT ON messages TO writer")
	exec(t, writer, "INSERT INTO messages DEFAULT VALUES")
	_, err := writer.Exec("SELECT setval('snowguid_last_id', 0)")
	require.ErrorContains(t, err, "permission denied")
}

func TestASearchPathWithNoSchemaIsRefused(t *testing.T) {
	t.Parallel()
	conn := connect(t, sqltest.Postgres(t).DB)
	exec(t, conn, "SET search_path = missing")
	require.ErrorContains(t, install(t, conn, guid.Standard(), worker), "no schema of the search_path exists")
}

// The function has its owner's rights and no search_path of its own. Here every built-in operator on
// plain values, and every function and type that its source names, has a twin that fails.
func TestACallersSearchPathChoosesNothing(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off")
	reinstall(t, pg, parse(t, narrowWide))
	pg.Exec(`CREATE SCHEMA twins; DO $$
		DECLARE
			fail CONSTANT text := format(' LANGUAGE plpgsql AS %L', $f$ BEGIN RAISE 'a twin ran'; END $f$);
			source CONSTANT text := (SELECT prosrc FROM pg_proc WHERE proname = 'snowguid_next');
			plain CONSTANT regtype[] := '{int4,int8,float8,numeric,text,bool}';
			r record;
		BEGIN
			FOR r IN SELECT * FROM pg_operator WHERE oprleft = ANY (plain) AND oprright = ANY (plain) LOOP
				EXECUTE format('CREATE FUNCTION twins.op%s(%s, %s) RETURNS %s', r.oid, r.oprleft::regtype, r.oprright::regtype, r.oprresult::regtype) || fail;
				EXECUTE format('CREATE OPERATOR twins.%s (function = twins.op%s, leftarg = %s, rightarg = %s)', r.oprname, r.oid, r.oprleft::regtype, r.oprright::regtype);
			END LOOP;
			FOR r IN SELECT * FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace AND source ~ ('\m' || proname || '[(]') LOOP
				EXECUTE format('CREATE FUNCTION twins.%I(%s) RETURNS %s', r.proname, pg_get_function_arguments(r.oid), r.prorettype::regtype) || fail;
			END LOOP;
			CREATE TYPE twins.text AS ();
			CREATE TYPE twins.regclass AS ();
		END $$`)
	conn := connect(t, pg.Open("pgx", pg.DSN()+"&search_path=twins,pg_catalog"))
	for _, twin := range []string{"1 = 1", "clock_timestamp()", "1::bigint >> 1"} {
		_, err := conn.ExecContext(t.Context(), "SELECT "+twin)
		require.ErrorContains(t, err, "a twin ran")
	}
	tx, err := conn.BeginTx(t.Context(), nil)
	require.NoError(t, err)
	ids, err := query(t.Context(), tx, "SELECT public.snowguid_next() FROM pg_catalog.generate_series(1, 20)")
	require.NoError(t, err)
	assert.IsIncreasing(t, ids)
	assert.Equal(t, "twins,pg_catalog", scalar[string](t, tx, "SHOW search_path"), "the caller keeps its path")
	require.NoError(t, tx.Commit())
}
