package sqlfunction

import (
	"context"
	"database/sql"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

var reservedByFunction = guid.WorkerInfo{Worker: worker, State: guid.WorkerReserved, Holder: "snowguid_next()"}

// onlyWorker returns a store whose claims can take no worker but the function's.
func onlyWorker(t *testing.T, db *sql.DB, opts ...sqlstore.Option) *sqlstore.Store {
	store, err := sqlstore.New(db, sqlstore.Postgres, "messages", append(opts, sqlstore.WithWorkers(worker, worker))...)
	require.NoError(t, err)
	return store
}

func claim(t *testing.T, store guid.Store) (guid.Lease, error) {
	return store.Claim(t.Context(), guid.Standard(), time.Now())
}

func renew(t *testing.T, lease guid.Lease) error {
	_, _, window := lease.Info()
	return lease.Extend(t.Context(), time.Now().Add(window).Truncate(time.Millisecond))
}

func listed(t *testing.T, store guid.ManagedStore) []guid.WorkerInfo {
	workers, err := store.Workers(t.Context())
	require.NoError(t, err)
	return workers
}

// endPause stands in for the 12 s that claims wait after a loss of rows.
const endPause = "UPDATE snowguid_workers SET mark_ms = 0, floor_ms = 0 WHERE name = ''"

func TestNoClaimTakesAFunctionsWorker(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off")
	app := role(pg, "app", pg.Addr)
	for _, c := range []struct{ name, layout, text string }{
		{"new", "standard", text(t, guid.Standard(), worker)},
		{"new", "sonyflake", text(t, guid.Sonyflake(), worker)},
		{"0.3.0", "standard", oldText(t, "standard")},
		{"0.3.0", "sonyflake", oldText(t, "sonyflake")},
	} {
		t.Run(c.name+"/"+c.layout, func(t *testing.T) {
			// The store's role has no rights in the function's schema, and the comments are gone, as after pg_dump --no-comments.
			empty(pg)
			pg.Exec("DROP SCHEMA IF EXISTS private CASCADE; CREATE SCHEMA private; SET LOCAL search_path = private;" + c.text +
				"DELETE FROM pg_description WHERE objoid IN (SELECT oid FROM pg_class WHERE relname LIKE 'snowguid%')")
			for _, loss := range []string{"", "TRUNCATE snowguid_workers", "DROP TABLE snowguid_workers, snowguid_stores"} {
				pg.Exec(loss)
				store := onlyWorker(t, app)
				assert.Equal(t, []guid.WorkerInfo{reservedByFunction}, listed(t, store), loss)
				_, _ = store.Claim(t.Context(), parse(t, c.layout), time.Now())
				pg.Exec(endPause)
				_, err := store.Claim(t.Context(), parse(t, c.layout), time.Now())
				require.ErrorIs(t, err, guid.ErrNoWorker, loss)
			}
		})
	}
}

func TestAFunctionKeepsItsFormerWorkersUntilItIsDropped(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	pg.Exec(oldText(t, "standard"))
	require.NoError(t, install(t, pg.DB, guid.Standard(), 40))
	require.NoError(t, install(t, pg.DB, guid.Standard(), 5))
	store := onlyWorker(t, pg.DB)
	var reserved []int64
	for _, w := range listed(t, store) {
		assert.Equal(t, guid.WorkerReserved, w.State)
		reserved = append(reserved, w.Worker)
	}
	assert.Equal(t, []int64{5, worker, 40}, reserved)

	pg.Exec("DROP FUNCTION snowguid_next")
	_, err := claim(t, store)
	require.NoError(t, err)
}

func TestAFunctionInAnotherDatabaseReservesNothing(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	pg.Exec("CREATE DATABASE other")
	require.NoError(t, install(t, begin(t, pg.DB), guid.Standard(), worker))
	_, err := claim(t, onlyWorker(t, pg.Open("pgx", pg.DSN()+"&dbname=other")))
	require.NoError(t, err)
}

func TestTheTextRefusesAWorkerThatMayHaveIDsAhead(t *testing.T) {
	t.Parallel()
	pg, l := sqltest.Postgres(t), guid.Standard()
	pg.Exec("CREATE SCHEMA elsewhere")
	store := onlyWorker(t, pg.DB, sqlstore.WithSchema("elsewhere"))
	lease, err := claim(t, store)
	require.NoError(t, err)
	const refusal = `worker 31 is held by a generator of store "messages"`
	require.ErrorContains(t, install(t, pg.DB, l, worker), refusal)
	require.NoError(t, renew(t, lease), "a refusal leaves the holder alone")

	require.NoError(t, lease.Release(t.Context(), time.Now().Add(time.Minute)))
	require.ErrorContains(t, install(t, pg.DB, l, worker), refusal)

	require.NoError(t, store.Reset(t.Context(), worker, true))
	require.NoError(t, store.Reserve(t.Context(), l, worker, "any purpose"))
	require.NoError(t, install(t, pg.DB, l, worker))
}

func TestTheTextRefusesWhenItCannotSeeEveryHolder(t *testing.T) {
	t.Parallel()
	pg, l := sqltest.Postgres(t), guid.Standard()
	empty(pg)
	store, migrator := onlyWorker(t, pg.DB), role(pg, "migrator", pg.Addr)
	_, err := claim(t, store)
	require.NoError(t, err)
	require.ErrorContains(t, install(t, migrator, l, 5), "grant migrator SELECT on snowguid_workers")
	pg.Exec("GRANT SELECT ON snowguid_workers TO migrator")

	tx, err := migrator.BeginTx(t.Context(), &sql.TxOptions{Isolation: sql.LevelRepeatableRead})
	require.NoError(t, err)
	require.ErrorContains(t, install(t, tx, l, 5), "READ COMMITTED")
	require.NoError(t, tx.Rollback())

	pg.Exec("TRUNCATE snowguid_workers")
	_, err = claim(t, store)
	require.ErrorAs(t, err, new(*guid.RetryError))
	require.ErrorContains(t, install(t, migrator, l, 5), "may have lost the rows of running generators")
	pg.Exec(endPause)
	require.NoError(t, install(t, migrator, l, 5))

	pg.Exec("REVOKE SELECT ON snowguid_workers FROM migrator")
	require.NoError(t, install(t, migrator, l, 5), "the same worker again needs no grant")
}

// The server's clock is ahead, so the lease is over for the text while its holder thinks that it lasts.
func TestASlowHolderCannotRenewOnceTheFunctionHasItsWorker(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	clock := pg.FakeClock()
	lease, err := claim(t, onlyWorker(t, pg.DB))
	require.NoError(t, err)
	clock.Set(3 * time.Minute)
	require.NoError(t, install(t, pg.DB, guid.Standard(), worker))
	require.ErrorIs(t, renew(t, lease), guid.ErrLeaseLost)
}

func TestAHolderDoesNotWriteALostRowAgainForAFunctionsWorker(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	lease, err := claim(t, onlyWorker(t, pg.DB))
	require.NoError(t, err)
	pg.Exec("DELETE FROM snowguid_workers WHERE name = 'messages'")
	require.NoError(t, install(t, pg.DB, guid.Standard(), worker))
	require.ErrorIs(t, renew(t, lease), guid.ErrLeaseLost)
}

func TestAHolderGivesUpAWorkerThatARestoredFunctionUses(t *testing.T) {
	t.Parallel()
	pg, l := sqltest.Postgres(t, "fsync=off"), guid.Standard()
	require.NoError(t, install(t, pg.DB, l, worker))
	dump := pg.Dump()
	pg.Exec("DROP FUNCTION snowguid_next")
	lease, err := claim(t, onlyWorker(t, pg.DB))
	require.NoError(t, err)
	pg.Restore(dump)

	assert.ErrorContains(t, install(t, pg.DB, l, worker), "is held by a generator") //nolint:testifylint // the renewal is a separate check
	require.ErrorIs(t, renew(t, lease), guid.ErrLeaseLost)
	require.NoError(t, lease.Release(t.Context(), time.Now().Add(-time.Second)))
	require.Eventually(t, func() bool { return install(t, pg.DB, l, worker) == nil }, time.Minute, 10*time.Millisecond)
}

// The dump is from before the first Acquire, so the restore leaves the holder no tables to read. Its next claim
// must not take the store for a new one, which would give out a starter worker that another holder may have.
func TestAHolderGivesUpARestoredFunctionsWorkerThoughTheTablesAreGone(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off")
	require.NoError(t, install(t, pg.DB, guid.Standard(), worker))
	dump := pg.Dump()
	empty(pg)
	store, err := sqlstore.New(pg.DB, sqlstore.Postgres, "messages", sqlstore.WithWorkers(worker-1, worker))
	require.NoError(t, err)
	lease, err := claim(t, store)
	require.NoError(t, err)
	held, _, _ := lease.Info()
	require.EqualValues(t, worker, held, "it is the range's only starter worker")
	empty(pg)
	pg.Restore(dump)
	require.ErrorIs(t, renew(t, lease), guid.ErrLeaseLost)
	require.NoError(t, lease.Release(t.Context(), time.Now()))

	_, err = claim(t, store)
	require.ErrorContains(t, err, "are left for a restore to make")
	pg.Exec(sqlstore.Postgres.Schema())
	_, err = claim(t, store)
	require.ErrorContains(t, err, "the store may have lost rows")
	pg.Exec(endPause)
	_, err = claim(t, store)
	require.NoError(t, err)
}

// pg_restore adds the primary keys only after it has loaded every table, which can take minutes.
func TestAHolderGivesUpARestoredFunctionsWorkerBeforeTheTablesHaveKeys(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off")
	pg.Exec(sqlstore.Postgres.Schema())
	require.NoError(t, install(t, pg.DB, guid.Standard(), worker))
	dump := pg.Dump()
	pg.Exec("DROP FUNCTION snowguid_next")
	lease, err := claim(t, onlyWorker(t, pg.DB))
	require.NoError(t, err)
	pg.RestoreSection(dump, "pre-data")
	pg.RestoreSection(dump, "data")
	require.ErrorIs(t, renew(t, lease), guid.ErrLeaseLost)
}

// The table's owner is a superuser, and so a member of every role.
func TestARoleThatMayOnlyReadIsToldOfAnUnreleasedWorker(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off")
	empty(pg)
	migrator := role(pg, "migrator", pg.Addr)
	_, err := claim(t, onlyWorker(t, pg.DB))
	require.NoError(t, err)
	pg.Exec("GRANT SELECT ON snowguid_workers TO migrator; UPDATE snowguid_workers SET mark_ms = 1, floor_ms = 0 WHERE name = 'messages'")
	require.ErrorContains(t, install(t, migrator, guid.Standard(), worker), "has not released worker 31")
}

// A write would run the table's triggers with the installer's rights.
func TestTheTextDoesNotWriteToAnotherRolesTable(t *testing.T) {
	t.Parallel()
	pg, l := sqltest.Postgres(t, "fsync=off"), guid.Standard()
	empty(pg)
	store := onlyWorker(t, role(pg, "app", pg.Addr))
	_, err := claim(t, store)
	require.NoError(t, err)
	pg.Exec("UPDATE snowguid_workers SET mark_ms = 1, floor_ms = 0 WHERE name = 'messages'") // the lease has run out
	require.ErrorContains(t, install(t, pg.DB, l, worker), "has not released worker 31")
	require.NoError(t, store.Reset(t.Context(), worker, false))
	require.NoError(t, install(t, pg.DB, l, worker))
}

func TestTheTextIgnoresAnUnrelatedTableOfTheSameName(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off")
	pg.Exec("CREATE SCHEMA reports; CREATE TABLE reports.snowguid_workers (worker int, seen date)")
	require.NoError(t, install(t, pg.DB, guid.Standard(), worker))
}

func TestTheTextRefusesWhenRowSecurityMayHideAHolder(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off")
	empty(pg)
	migrator := role(pg, "migrator", pg.Addr)
	_, err := claim(t, onlyWorker(t, pg.DB))
	require.NoError(t, err)
	pg.Exec("GRANT SELECT ON snowguid_workers TO migrator; ALTER TABLE snowguid_workers ENABLE ROW LEVEL SECURITY")
	require.ErrorContains(t, install(t, migrator, guid.Standard(), worker), "cannot tell whether a generator holds")
}

func TestAnUncommittedInstallationHoldsOnlyItsOwnWorker(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	migration := begin(t, pg.DB)
	require.NoError(t, install(t, migration, guid.Standard(), worker))
	_, err := claim(t, onlyWorker(t, pg.DB))
	require.ErrorIs(t, err, guid.ErrNoWorker)

	anyWorker, err := sqlstore.New(pg.DB, sqlstore.Postgres, "messages")
	require.NoError(t, err)
	_, err = claim(t, anyWorker)
	require.NoError(t, err)

	require.NoError(t, migration.Rollback())
	_, err = claim(t, onlyWorker(t, pg.DB))
	require.NoError(t, err)
}

// A trigger stops the claim after it has chosen the worker, and before its row can be seen.
func TestAClaimThatAnInstallationOvertakesGetsNothing(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off")
	for _, committed := range []bool{false, true} {
		empty(pg)
		pg.Exec(sqlstore.Postgres.Schema() + `
			CREATE FUNCTION stop() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NEW; END $$;
			CREATE TRIGGER stop BEFORE INSERT ON snowguid_workers FOR EACH ROW WHEN (NEW.name = 'messages') EXECUTE FUNCTION stop()`)
		gate, store, result := begin(t, pg.DB), onlyWorker(t, pg.DB), make(chan error)
		exec(t, gate, "SELECT pg_advisory_xact_lock(1)")
		go func() {
			_, err := claim(t, store)
			result <- err
		}()
		awaitWaiters(t, pg.DB, 1)

		migration := begin(t, pg.DB)
		require.NoError(t, install(t, migration, guid.Standard(), worker))
		if committed {
			require.NoError(t, migration.Commit())
		}
		require.NoError(t, gate.Commit())
		require.ErrorContains(t, <-result, "snowguid_next() has just taken worker 31")
		assert.Equal(t, []guid.WorkerInfo{reservedByFunction}, listed(t, store))
		if !committed {
			require.NoError(t, migration.Rollback())
			_, err := claim(t, store)
			require.NoError(t, err, "the row that was written must not block the worker")
		}
	}
}

func TestReserveAndResetOfAFunctionsWorker(t *testing.T) {
	t.Parallel()
	pg, l := sqltest.Postgres(t), guid.Standard()
	require.NoError(t, install(t, pg.DB, l, worker))
	store := onlyWorker(t, pg.DB)
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for range 2 { // without a row, and with one
		require.ErrorIs(t, store.Reserve(ctx, l, worker, "a backfill"), guid.ErrWorkerHeld)
		require.ErrorIs(t, store.Reset(ctx, worker, false), guid.ErrUnsafeReset)
		require.ErrorContains(t, store.Reset(ctx, worker, true), "until that function is dropped")
		require.NoError(t, store.Reserve(ctx, l, worker, "snowguid_next()"))
	}
	pg.Exec("DROP FUNCTION snowguid_next")
	assert.Equal(t, []guid.WorkerInfo{reservedByFunction}, listed(t, store))
	require.NoError(t, store.Reset(ctx, worker, true))
	assert.Equal(t, guid.WorkerFree, listed(t, store)[0].State)
}

func TestARenewalDoesNotReadTheLocks(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	empty(pg)
	store := onlyWorker(t, role(pg, "app", pg.Addr))
	lease, err := claim(t, store)
	require.NoError(t, err)
	pg.Exec("REVOKE SELECT ON pg_locks FROM PUBLIC")
	require.NoError(t, renew(t, lease))
	_, err = store.Workers(t.Context())
	require.ErrorContains(t, err, "permission denied")
}
