package sqlstore

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/guid/storetest"
	"github.com/snowguid/snowguid/internal/pool"
	"github.com/snowguid/snowguid/internal/stepclock"
)

func TestEveryDatabase(t *testing.T) {
	on(t, all, func(t *testing.T, d database) {
		d.run(t,
			check{"Contract", keepsTheContract},
			check{"FirstStartsRaceToCreateTheTables", firstStartsRace},
			check{"RacingClaimsHaveOneWinner", racingClaimsHaveOneWinner},
			check{"NamesAreExactText", namesAreExactText},
			check{"NothingIsHeldBetweenRequests", nothingIsHeld},
			check{"WindowsMayDiffer", windowsMayDiffer},
			check{"ListAndReset", listAndReset},
			check{"LostRecordsAreTakenBack", lostRecordsAreTakenBack},
			check{"CloseOfALostRecordWritesItsMark", closeOfALostRecord},
			check{"OnlyOneCopyOfALeaseRenews", onlyOneCopyRenews},
			check{"MissingPrimaryKeyIsAnError", missingPrimaryKey},
			check{"ClockBehindIsNotToldToReset", clockBehindIsNotToldToReset},
			check{"OperatorCreatesNoTables", operatorCreatesNoTables},
			check{"SkewedClockCreatesNoTables", skewedClockCreatesNoTables},
			check{"AnotherLayoutOrFormatIsRefused", anotherLayoutOrFormat},
			check{"WrongDialectIsNamed", wrongDialectIsNamed},
			check{"StatementsNeedNoSetting", statementsNeedNoSetting},
			check{"PinnedDatabaseOpensWhole", pinnedDatabaseOpensWhole},
		)
	})
}

// Only the checks that wait for a lease to expire get a window that a slow machine could overrun.
func keepsTheContract(t *testing.T, d database) {
	storetest.Run(t, func(t *testing.T, first, last int64) guid.Store {
		window := time.Minute
		if strings.Contains(t.Name(), "Crash") || strings.Contains(t.Name(), "FormerOwner") {
			window = time.Second
		}
		return d.named(t, d.open(t, d.dsn), t.Name(), sqlstore.WithWorkers(first, last), sqlstore.WithWindow(window))
	}, storetest.WithCrash(func(*testing.T, guid.Lease) {}))
}

// race has the stores claim at the same moment.
func race(t *testing.T, stores []guid.Store) (leases []guid.Lease, errs []error) {
	var mu sync.Mutex
	var wg sync.WaitGroup
	for _, store := range stores {
		wg.Go(func() {
			lease, err := store.Claim(t.Context(), guid.Standard(), time.Now())
			mu.Lock()
			defer mu.Unlock()
			if err != nil {
				errs = append(errs, err)
			} else {
				leases = append(leases, lease)
			}
		})
	}
	wg.Wait()
	return leases, errs
}

// rivals returns eight stores, each on a pool that is connected and so ready to race.
func (d database) rivals(t *testing.T, opts ...sqlstore.Option) (stores []guid.Store) {
	for range 8 {
		db := d.open(t, d.dsn)
		require.NoError(t, db.Ping())
		stores = append(stores, d.named(t, db, "messages", opts...))
	}
	return stores
}

func firstStartsRace(t *testing.T, d database) {
	for range 4 {
		t.Run("", func(t *testing.T) { // so that its pools are closed
			d.dropTables()
			leases, errs := race(t, d.rivals(t))
			require.Empty(t, errs)
			assert.Len(t, list(t, d.store(t)), len(leases))
		})
	}
}

// The first round inserts the row, and the others update it.
func racingClaimsHaveOneWinner(t *testing.T, d database) {
	stores := d.rivals(t, sqlstore.WithWorkers(5, 5))
	for range 6 {
		leases, errs := race(t, stores)
		require.Len(t, leases, 1)
		for _, err := range errs {
			require.ErrorIs(t, err, guid.ErrNoWorker)
		}
		require.NoError(t, leases[0].Release(t.Context(), time.Time{}))
	}
}

func namesAreExactText(t *testing.T, d database) {
	names := []string{"chat", "Chat", "chat ", "chát", "ch%", "it's", `"; DROP TABLE snowguid_workers; --`, `\'`, `\x41`,
		"?", "$1", ":name", "%s", "1", "01", "雪", "❄️🙂", "❄️🙃", strings.Repeat("n", 255), strings.Repeat("n", 254) + "m"}
	db := d.open(t, d.dsn)
	for _, name := range names { // each has one worker, which two names that were taken for one could not share
		lease := claim(t, d.named(t, db, name, sqlstore.WithWorkers(0, 0)))
		require.NoError(t, renew(t, lease))
	}
	var want []string
	for _, name := range names {
		want = append(want, name+"|1|"+guid.Standard().String())
	}
	assert.Subset(t, d.contents(t)["snowguid_stores"], want)
}

func nothingIsHeld(t *testing.T, d database) {
	db := d.open(t, d.dsn)
	db.SetMaxOpenConns(1)
	store := d.named(t, db, "messages")
	for range 2 {
		lease := claim(t, store)
		require.NoError(t, renew(t, lease))
	}
	assert.Zero(t, db.Stats().InUse)
	// An open transaction that had so much as read the table would block this.
	_, err := d.DB.ExecContext(within(t, 10*time.Second), "DROP TABLE snowguid_workers")
	require.NoError(t, err)
	if d.dialect == sqlstore.Postgres {
		var locks int
		require.NoError(t, d.DB.QueryRow("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory'").Scan(&locks))
		assert.Zero(t, locks)
	}
}

func windowsMayDiffer(t *testing.T, d database) {
	long := d.store(t, sqlstore.WithWorkers(0, 0), sqlstore.WithWindow(time.Hour))
	short := d.store(t, sqlstore.WithWorkers(0, 0), sqlstore.WithWindow(time.Minute))
	lease := claim(t, long)
	_, err := short.Claim(t.Context(), guid.Standard(), time.Now())
	require.ErrorIs(t, err, guid.ErrNoWorker)
	require.ErrorIs(t, short.Reset(t.Context(), 0, true), guid.ErrWorkerHeld)
	require.NoError(t, lease.Release(t.Context(), time.Time{}))

	lease = claim(t, short)
	mark := nextMark(lease)
	require.NoError(t, lease.Extend(t.Context(), mark))
	assert.Equal(t, mark, list(t, long)[0].Mark)
	hasty := d.store(t, sqlstore.WithWindow(time.Second), sqlstore.WithMaxSkew(time.Second))
	require.ErrorIs(t, hasty.Reset(t.Context(), 0, true), guid.ErrWorkerHeld, "a holder is judged by its own window")
	_, err = long.Claim(t.Context(), guid.Standard(), time.Now())
	retry, ok := errors.AsType[*guid.RetryError](err)
	require.True(t, ok, err)
	assert.LessOrEqual(t, retry.After, time.Minute+time.Second, "the wait is for the holder's window")
}

func listAndReset(t *testing.T, d database) {
	store := d.store(t, sqlstore.WithWorkers(0, 0))
	lease := claim(t, store)
	mark := nextMark(lease)
	require.NoError(t, lease.Extend(t.Context(), mark))
	past, future := time.UnixMilli(1000).UTC(), mark.Add(time.Hour)
	d.Exec(fmt.Sprintf("INSERT INTO snowguid_workers VALUES ('messages', 1, 1000, 0, 'token', 'dead:1', 130000), "+
		"('messages', 2, %d, 0, 'token', 'wild:2', 130000), ('messages', 3, 1000, 2000, '', '', 0), ('other', 4, 0, 0, '', '', 0)", future.UnixMilli()))
	assert.Equal(t, []guid.WorkerInfo{
		{Worker: 0, State: guid.WorkerHeld, Holder: pool.Holder(), Mark: mark},
		{Worker: 1, State: guid.WorkerExpired, Holder: "dead:1", Mark: past},
		{Worker: 2, State: guid.WorkerExpired, Holder: "wild:2", Mark: future},
		{Worker: 3, State: guid.WorkerDamaged},
	}, list(t, store))

	before, bad := d.contents(t), d.store(t, sqlstore.WithWorkers(2, 3))
	require.ErrorIs(t, store.Reset(t.Context(), 0, true), guid.ErrWorkerHeld)
	require.ErrorIs(t, store.Reset(t.Context(), 2, false), guid.ErrUnsafeReset)
	require.ErrorIs(t, store.Reset(t.Context(), 3, false), guid.ErrUnsafeReset)
	require.ErrorIs(t, store.Reset(t.Context(), 4, true), guid.ErrInvalidWorker)
	assert.Equal(t, before, d.contents(t))
	require.ErrorIs(t, d.refuses(t, bad, "needs a reset|a forced reset could repeat"), guid.ErrNoWorker)

	require.NoError(t, store.Reset(t.Context(), 1, false))
	require.NoError(t, store.Reset(t.Context(), 2, true))
	require.NoError(t, store.Reset(t.Context(), 3, true))
	workers := list(t, store)
	assert.Equal(t, guid.WorkerInfo{Worker: 1, State: guid.WorkerFree, Mark: past}, workers[1])
	assert.Equal(t, guid.WorkerFree, workers[3].State)
	use(t, bad)
}

func operatorCreatesNoTables(t *testing.T, d database) {
	store := d.store(t)
	assert.Empty(t, list(t, store))
	require.ErrorIs(t, store.Reset(t.Context(), 0, true), guid.ErrInvalidWorker)
	assert.Empty(t, d.contents(t))
}

func skewedClockCreatesNoTables(t *testing.T, d database) {
	off := func(by time.Duration) guid.Option { return guid.WithClock(stepclock.New(clock.New(), by)) }
	require.ErrorIs(t, d.refuses(t, d.store(t), "ahead of the server's", off(time.Minute)), guid.ErrClockJump)
	require.ErrorIs(t, d.refuses(t, d.store(t), "against the server's", off(-time.Minute)), guid.ErrClockRollback)
}

// To the store, a mark an hour ahead is the same as clocks that are an hour behind.
func clockBehindIsNotToldToReset(t *testing.T, d database) {
	claim(t, d.store(t, only(0)))
	d.Exec("UPDATE snowguid_workers SET mark_ms = mark_ms + 3600000 WHERE name = 'messages'")
	err := d.refuses(t, d.store(t, only(0)), "if the clock is behind, correct it; a forced reset could repeat those IDs")
	assert.NotContains(t, err.Error(), "needs a reset")
}

func anotherLayoutOrFormat(t *testing.T, d database) {
	store := d.store(t, sqlstore.WithWorkers(0, 0))
	use(t, store)
	require.ErrorIs(t, d.refuses(t, store, "the store records", guid.WithLayout(guid.Twitter())), guid.ErrInvalidLayout)
	d.Exec("UPDATE snowguid_stores SET format = 2")
	_ = d.refuses(t, store, "has format 2 .* reads format 1")
	require.ErrorContains(t, store.Reset(t.Context(), 0, true), "has format 2")
	d.Exec("ALTER TABLE snowguid_workers RENAME COLUMN mark_ms TO until_ms")
	_, err := guid.Acquire(t.Context(), store)
	require.ErrorContains(t, err, "mark_ms")
}

func pinnedDatabaseOpensWhole(t *testing.T, d database) {
	schema := map[sqlstore.Dialect]string{sqlstore.Postgres: "postgres", sqlstore.MySQL: "mysql", sqlstore.SQLite: "sqlite"}
	for _, name := range []string{schema[d.dialect], "rows"} {
		pinned, err := os.ReadFile("../../../testdata/sqlstore-v1/" + name + ".sql")
		require.NoError(t, err)
		d.script(string(pinned))
	}
	newYear := time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	want := []guid.WorkerInfo{
		{Worker: 0, State: guid.WorkerFree, Mark: newYear.Add(123 * ms)},
		{Worker: 1, State: guid.WorkerExpired, Holder: "web-1:4242", Mark: newYear.Add(2*time.Minute + 456*ms)},
		{Worker: 1023, State: guid.WorkerFree, Mark: newYear.Add(789 * ms)},
	}
	require.Equal(t, want, list(t, d.store(t)))
	d.requirePause(t) // it could be a backup that has just been restored
	d.Exec("UPDATE snowguid_workers SET mark_ms = 0, floor_ms = 0 WHERE name = ''")
	for _, w := range want {
		lease := claim(t, d.store(t, sqlstore.WithWorkers(w.Worker, w.Worker)))
		_, floor, _ := lease.Info()
		assert.Equal(t, w.Mark, floor.UTC())
		require.NoError(t, lease.Release(t.Context(), floor.Add(ms)))
		assert.Contains(t, d.contents(t)["snowguid_workers"], fmt.Sprintf("messages|%d|%d|%d|||0", w.Worker, floor.UnixMilli()+1, floor.UnixMilli()))
	}
}
