package sqlfunction

import (
	"database/sql"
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
	clock.Set(-time.Hour) // only the sequences now keep IDs apart

	require.NoError(t, install(t, pg.DB, l, worker))
	ids = append(ids, one(t, pg.DB))

	require.ErrorContains(t, install(t, pg.DB, guid.Twitter(), 5), "another layout, whose IDs could collide: worker 31 of "+l.String())
	ids = append(ids, one(t, pg.DB))

	require.NoError(t, install(t, pg.DB, l, 5))
	assert.EqualValues(t, 5, decode(t, l, one(t, pg.DB)).Worker)

	pg.Exec("DROP FUNCTION snowguid_next")
	require.NoError(t, install(t, pg.DB, l, worker))
	assert.IsIncreasing(t, append(ids, one(t, pg.DB)))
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
	conn, err := pg.DB.Conn(t.Context())
	require.NoError(t, err)
	exec(t, conn, "SET search_path = "+odd)
	require.NoError(t, install(t, conn, l, worker))

	require.ErrorContains(t, install(t, pg.DB, l, worker), "worker 31 is in use: call "+odd+".snowguid_next()")
	_, err = query(t.Context(), pg.DB, "SELECT last_value FROM snowguid_base")
	require.ErrorContains(t, err, "does not exist", "a refusal creates nothing")
	require.NoError(t, install(t, pg.DB, l, 5))

	// A caller's own objects of the same names take no part.
	last := one(t, conn)
	exec(t, conn, `CREATE TEMP SEQUENCE snowguid_counter; CREATE TEMP SEQUENCE snowguid_base;
		CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql AS $$ SELECT timestamptz '2080-01-01Z' $$;
		SET search_path = pg_temp, public, pg_catalog`)
	ids, err := query(t.Context(), conn, "SELECT "+odd+".snowguid_next()")
	require.NoError(t, err)
	assert.Greater(t, ids[0], last)
	assert.EqualValues(t, worker, decode(t, l, ids[0]).Worker)
	assert.WithinDuration(t, time.Now(), decode(t, l, ids[0]).Time, time.Minute)
}

// role returns a pool of a new role with no special rights, which connects to addr.
func role(pg *sqltest.Server, name, addr string) *sql.DB {
	pg.Exec("CREATE ROLE " + name + " LOGIN PASSWORD 'secret'")
	return pg.Open("pgx", pg.DSNFor(addr, name, "secret")+"&default_query_exec_mode=exec")
}

func TestOrdinaryRolesInstallAndCall(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	owner, writer := role(pg, "owner", pg.Addr), role(pg, "writer", pg.Addr)
	pg.Exec("GRANT CREATE ON SCHEMA public TO owner")
	require.NoError(t, install(t, owner, guid.Standard(), worker))
	exec(t, owner, "CREATE TABLE messages (id bigint PRIMARY KEY DEFAULT snowguid_next()); GRANT INSERT ON messages TO writer")
	exec(t, writer, "INSERT INTO messages DEFAULT VALUES")
	_, err := writer.Exec("SELECT setval('snowguid_base', 0)")
	require.ErrorContains(t, err, "permission denied")
}
