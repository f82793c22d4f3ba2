package sqlstore

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
)

const paused = "running generators get 12s to write their records again"

// requirePause checks that a claim is told to wait, and returns for how long.
func (d database) requirePause(t *testing.T) time.Duration {
	t.Helper()
	_, err := d.store(t).Claim(t.Context(), guid.Standard(), time.Now())
	var retry *guid.RetryError
	require.ErrorAs(t, err, &retry)
	require.ErrorContains(t, err, paused)
	return retry.After
}

// passPause is requirePause, and then moves the end of the latest pause to a moment ago.
func (d database) passPause(t *testing.T) {
	t.Helper()
	d.requirePause(t)
	var until int64
	require.NoError(t, d.DB.QueryRow("SELECT max(mark_ms) FROM snowguid_workers WHERE name = ''").Scan(&until))
	d.script(fmt.Sprintf("UPDATE snowguid_workers SET floor_ms = %[2]d WHERE name = '' AND floor_ms = %[1]d;\n"+
		"UPDATE snowguid_workers SET mark_ms = %[2]d WHERE name = '' AND mark_ms = %[1]d;\n"+
		"UPDATE snowguid_stores SET layout = replace(layout, '%[1]d', '%[2]d');\n", until, time.Now().UnixMilli()-2))
}

// backUp takes a backup in a later second than the tables were made, which is what MySQL records.
func (d database) backUp() string {
	if d.dialect == sqlstore.MySQL {
		time.Sleep(time.Second)
	}
	return d.Dump()
}

func TestHistories(t *testing.T) {
	on(t, servers, func(t *testing.T, d database) {
		d.run(t,
			check{"RestoreInPlace", restoreInPlace},
			check{"Truncate", truncate},
			check{"RestartIsNoNewHistory", restartIsNoNewHistory},
			check{"VanishedTablesAreLeftToTheRestore", vanishedTables},
			check{"VanishedRowsAreLeftToTheRestore", vanishedRows},
			check{"PauseFromAWrongClockStartsAgain", pauseFromAWrongClock},
			check{"OperatorWaitsForThePause", operatorWaitsForThePause},
		)
		if d.dialect == sqlstore.Postgres {
			d.run(t, check{"RenewalDuringARestore", renewalDuringARestore})
		}
	})
}

// In the backup one holder's worker is its own, one is free, one is another's, and one is unused.
func restoreInPlace(t *testing.T, d database) {
	leases := []guid.Lease{claim(t, d.store(t, only(9)))}
	use(t, d.store(t, only(1)))
	predecessor := claim(t, d.store(t, only(3)))
	backup := d.backUp()
	require.NoError(t, predecessor.Release(t.Context(), time.Now()))
	require.NoError(t, renew(t, leases[0]))
	for _, worker := range []int64{1, 3, 5} {
		leases = append(leases, claim(t, d.store(t, only(worker))))
	}

	d.Restore(backup)
	began := time.Now()
	wait := d.requirePause(t)
	assert.InDelta(t, 12*time.Second, wait, float64(time.Since(began)+2*ms))
	d.requireOtherHalf(t, []int64{1, 3, 5})
	for _, lease := range leases {
		require.NoError(t, renew(t, lease))
	}
	for _, w := range list(t, d.store(t)) {
		assert.Equal(t, guid.WorkerHeld, w.State, w.Worker)
	}
}

func truncate(t *testing.T, d database) {
	lost := d.loseClaims(t)
	for range 2 {
		d.Exec("TRUNCATE snowguid_workers")
		lost = d.requireOtherHalf(t, lost)
	}
}

func restartIsNoNewHistory(t *testing.T, d database) {
	before := workerOf(claim(t, d.store(t)))
	d.Kill()
	d.Run()
	assert.Equal(t, before%2, workerOf(claim(t, d.store(t)))%2)
}

func vanishedTables(t *testing.T, d database) {
	const window = 8 * time.Second
	lease := claim(t, d.store(t, sqlstore.WithWindow(window)))
	d.dropTables()
	require.ErrorContains(t, renew(t, lease), "left for a restore")
	assert.Empty(t, d.contents(t))
	time.Sleep(window / 2)
	require.NoError(t, renew(t, lease))
	d.requirePause(t)
}

func TestRestoreGapCountsFromTheLatestRenewal(t *testing.T) {
	if testing.Short() {
		t.Skip("it waits for seconds")
	}
	t.Parallel()
	const window = 8 * time.Second
	d := sqlite.start(t)
	lease := claim(t, d.store(t, sqlstore.WithWindow(window)))
	time.Sleep(window / 2)
	require.NoError(t, renew(t, lease))
	d.dropTables()
	require.ErrorContains(t, renew(t, lease), "left for a restore")
	assert.Empty(t, d.contents(t))
}

func vanishedRows(t *testing.T, d database) {
	lease := claim(t, d.store(t))
	d.deleteRows()
	emptied := d.contents(t)
	require.Error(t, lease.Extend(within(t, 500*ms), nextMark(lease)))
	assert.Equal(t, emptied, d.contents(t))
	require.NoError(t, renew(t, lease))
}

func TestHolderWithAShortWindowRemakesItsTables(t *testing.T) {
	t.Parallel()
	d := sqlite.start(t)
	g, err := guid.Acquire(t.Context(), d.store(t, sqlstore.WithWindow(1500*ms)))
	require.NoError(t, err)
	d.dropTables()
	require.Eventually(t, func() bool { return len(list(t, d.store(t))) == 1 }, patience, 50*ms)
	require.NoError(t, g.Close())
}

func TestHolderWithAShortWindowIsListedAsHeldDuringAPause(t *testing.T) {
	t.Parallel()
	d := sqlite.start(t)
	lease := claim(t, d.store(t, sqlstore.WithWindow(5*time.Second), sqlstore.WithMaxSkew(time.Second)))
	d.Exec("DELETE FROM snowguid_workers WHERE name = 'messages'")
	require.NoError(t, renew(t, lease))
	assert.Equal(t, guid.WorkerHeld, list(t, d.store(t))[0].State)
}

func pauseFromAWrongClock(t *testing.T, d database) {
	use(t, d.store(t))
	d.Exec(fmt.Sprintf("UPDATE snowguid_workers SET mark_ms = %[1]d, floor_ms = %[1]d WHERE name = ''", time.Now().Add(time.Hour).UnixMilli()))
	assert.Less(t, d.requirePause(t), 13*time.Second)
}

func operatorWaitsForThePause(t *testing.T, d database) {
	store := d.store(t, only(0))
	require.NoError(t, store.Reserve(t.Context(), guid.Standard(), 0, "backfill"))
	d.Restore(d.backUp())
	require.ErrorIs(t, store.Reset(t.Context(), 0, true), guid.ErrWorkerHeld)
	require.ErrorContains(t, store.Reserve(within(t, 2*time.Second), guid.Standard(), 1, "import"), paused)
	d.passPause(t)
	require.ErrorIs(t, d.refuses(t, store, ""), guid.ErrNoWorker, "the backup has the reservation")
	require.NoError(t, store.Reset(t.Context(), 0, true))
}

func renewalDuringARestore(t *testing.T, d database) {
	lease := claim(t, d.store(t))
	backup := d.Dump()
	require.NoError(t, renew(t, lease))
	for _, section := range []string{"pre-data", "data"} {
		d.RestoreSection(backup, section)
		before := d.contents(t)
		require.ErrorContains(t, renew(t, lease), "has no primary key")
		_ = d.refuses(t, d.store(t), "has no primary key")
		assert.Equal(t, before, d.contents(t))
	}
	d.RestoreSection(backup, "post-data")
	require.NoError(t, renew(t, lease))
	d.requirePause(t)
}

func TestMoveByDump(t *testing.T) {
	on(t, []target{pgx, mariadb}, func(t *testing.T, old database) {
		use(t, old.store(t, only(9)))
		for range 2 { // after the second move, PostgreSQL's table has the same file node as before
			moved := old.start(t)
			moved.Restore(old.backUp())
			lost := old.loseClaims(t)
			moved.passPause(t)
			require.NotEqual(t, lost[0]%2, workerOf(claim(t, moved.store(t, sqlstore.WithWorkers(10, 11))))%2)
			old = moved
		}
	})
}

// The copy has the same system identifier, timeline and file node.
func TestDatabaseMadeFromATemplateIsANewHistory(t *testing.T) {
	t.Parallel()
	d := pgx.start(t)
	dsn := func(name string) string { return strings.Replace(d.dsn, "/test?", "/"+name+"?", 1) }
	d.Exec("CREATE DATABASE original")
	db := d.open(t, dsn("original"))
	use(t, d.named(t, db, "messages"))
	require.NoError(t, db.Close())
	d.Exec("CREATE DATABASE copied TEMPLATE original")
	d.dsn = dsn("copied")
	_, err := d.store(t).Claim(t.Context(), guid.Standard(), time.Now())
	require.ErrorContains(t, err, paused)
	require.ErrorContains(t, err, "a cloned template")
}

// No server shows a DELETE as a new history, and no more would it a disk's snapshot.
func lostRecordsAreTakenBack(t *testing.T, d database) {
	lease := claim(t, d.store(t, only(0)))
	d.Exec("DELETE FROM snowguid_workers WHERE name = 'messages'")
	require.NoError(t, renew(t, lease))
	d.passPause(t)
	_, err := d.store(t, only(0)).Claim(t.Context(), guid.Standard(), time.Now())
	require.ErrorIs(t, err, guid.ErrNoWorker)
	require.NoError(t, renew(t, lease))
}

func closeOfALostRecord(t *testing.T, d database) {
	for _, loss := range []string{"DELETE FROM snowguid_workers WHERE name = 'messages'", "DELETE FROM snowguid_workers"} {
		d.dropTables()
		lease, last := claim(t, d.store(t, only(0))), time.Now().Add(time.Minute).Truncate(ms)
		d.Exec(loss)
		require.NoError(t, lease.Release(t.Context(), last))
		d.passPause(t)
		_, floor, _ := claim(t, d.store(t, only(0))).Info()
		assert.Equal(t, last, floor)
	}
}

// snapshot copies a lease, as a snapshot of its process would.
func snapshot(lease guid.Lease) guid.Lease {
	wrapper := reflect.New(reflect.TypeOf(lease)).Elem()
	wrapper.Set(reflect.ValueOf(lease))
	pointer := wrapper
	if wrapper.Kind() == reflect.Struct {
		pointer = reflect.NewAt(wrapper.Field(0).Type(), wrapper.Addr().UnsafePointer()).Elem()
	}
	other := reflect.New(pointer.Type().Elem())
	other.Elem().Set(pointer.Elem())
	pointer.Set(other)
	return wrapper.Interface().(guid.Lease)
}

// The second copy has the clock of a snapshot that is 144 s old.
func onlyOneCopyRenews(t *testing.T, d database) {
	first := claim(t, d.store(t))
	second := snapshot(first)
	require.NoError(t, renew(t, first))
	require.ErrorIs(t, second.Extend(t.Context(), nextMark(second).Add(-144*time.Second)), guid.ErrLeaseLost)
	require.NoError(t, renew(t, first))
}

func missingPrimaryKey(t *testing.T, d database) {
	for _, key := range []string{" PRIMARY KEY", ",\n  PRIMARY KEY (name, worker)"} {
		d.dropTables()
		d.script(strings.Replace(d.dialect.Schema(), key, "", 1))
		_ = d.refuses(t, d.store(t), "has no primary key")
		assert.Empty(t, list(t, d.store(t)))
	}
}
