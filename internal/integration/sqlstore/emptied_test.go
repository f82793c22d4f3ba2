package sqlstore

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
)

func TestEmptiedDatabase(t *testing.T) {
	on(t, []target{pgx, mariadb, sqlite}, func(t *testing.T, d database) {
		d.run(t,
			check{"NewcomersMeetNoHolder", newcomersMeetNoHolder},
			check{"RowsThatARestoreLoadsLeaveTheStoreNew", loadedRowsLeaveTheStoreNew},
			check{"SuiteThatWipesItsTablesNeverWaits", wipingSuiteNeverWaits},
			check{"StoreWithALeaseKnowsOfTheLoss", storeWithALeaseKnowsOfTheLoss},
			check{"CloseWritesItsMarkIfOneTableHasRows", closeWithOneTableLeft},
		)
	})
}

// age makes a new store's only history seem to have been recorded 13 s ago.
func (d database) age() {
	d.Exec(fmt.Sprintf("UPDATE snowguid_workers SET token = '%dnAGED' WHERE name = ''", time.Now().Add(-13*time.Second).UnixMilli()))
}

func (d database) deleteRows() {
	d.script("DELETE FROM snowguid_workers;\nDELETE FROM snowguid_stores;\n")
}

// wipes are the ways to empty both tables.
func (d database) wipes() map[string]func() {
	wipes := map[string]func(){"DROP": d.dropTables, "DELETE": d.deleteRows}
	if d.dialect != sqlstore.SQLite {
		wipes["TRUNCATE"] = func() { d.script("TRUNCATE snowguid_workers;\nTRUNCATE snowguid_stores;\n") }
	}
	return wipes
}

// The holders have all 12 of the odd workers below 32 that are not starter workers.
func newcomersMeetNoHolder(t *testing.T, d database) {
	some := sqlstore.WithWorkers(0, 31)
	for name, wipe := range d.wipes() {
		d.dropTables()
		use(t, d.store(t, some))
		d.age()
		held := claimMany(t, d.store(t, some), 12)
		wipe()
		assert.ElementsMatch(t, []int64{1, 3, 5, 9, 11, 13, 17, 19, 21, 25, 27, 29}, held, name)
		assert.ElementsMatch(t, []int64{7, 15, 23, 31}, claimMany(t, d.store(t, some), 4), name)
	}
}

func TestStartInTheMiddleOfPgRestore(t *testing.T) {
	t.Parallel()
	d, some := pgx.start(t), sqlstore.WithWorkers(0, 31)
	use(t, d.store(t, some))
	d.age()
	backup := d.Dump()
	var leases []guid.Lease
	for i := range 16 {
		if i == 12 {
			d.dropTables()
		}
		leases = append(leases, claim(t, d.store(t, some)))
	}
	assert.Contains(t, d.FinishRestore(backup), `relation "snowguid_workers" already exists`)
	for _, lease := range leases {
		require.NoError(t, renew(t, lease))
	}
	assert.Len(t, list(t, d.store(t)), len(leases), "each has a worker of its own")
}

// pg_restore goes on when it finds that a table exists, and loads the backup's histories into it.
func loadedRowsLeaveTheStoreNew(t *testing.T, d database) {
	use(t, d.store(t))
	d.Exec("INSERT INTO snowguid_workers VALUES ('', 1, 1000, 1000, 'OLD', '', 1)")
	assert.EqualValues(t, 7, workerOf(claim(t, d.store(t)))%8)
	d.Exec("UPDATE snowguid_workers SET token = '1nAGED' WHERE name = '' AND worker <> 1")
	assert.EqualValues(t, 0, workerOf(claim(t, d.store(t)))%2)
}

// A claim is never made to wait: in a pause it would fail.
func wipingSuiteNeverWaits(t *testing.T, d database) {
	shared := d.store(t)
	for name, wipe := range d.wipes() {
		for _, store := range []*sqlstore.Store{d.store(t), shared, shared} {
			lease := claim(t, store)
			wipe()
			wiped := d.contents(t)
			require.NoError(t, lease.Release(t.Context(), time.Now()), name)
			require.Equal(t, wiped, d.contents(t), name)

			require.NoError(t, claim(t, store).Release(t.Context(), time.Now()), name)
			wipe()
		}
	}
}

func storeWithALeaseKnowsOfTheLoss(t *testing.T, d database) {
	store := d.store(t)
	claim(t, store)
	use(t, store)
	d.deleteRows()
	_, err := store.Claim(t.Context(), guid.Standard(), time.Now())
	require.ErrorContains(t, err, paused)
}

func closeWithOneTableLeft(t *testing.T, d database) {
	for _, loss := range []string{
		"DELETE FROM snowguid_workers;\nDELETE FROM snowguid_stores WHERE name = 'messages';\n",
		"DELETE FROM snowguid_stores;\nDELETE FROM snowguid_workers WHERE name = 'messages';\n",
	} {
		d.dropTables()
		lease := claim(t, d.store(t))
		d.script(loss)
		require.NoError(t, lease.Release(t.Context(), time.Now()))
		assert.Len(t, list(t, d.store(t)), 1)
		d.requirePause(t)
	}
}
