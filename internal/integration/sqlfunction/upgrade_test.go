package sqlfunction

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/internal/sqltest"
)

var oldPresets = []string{"standard", "sonyflake"}

func TestUpgradeUnderLoadFailsNoInsertAndRepeatsNoID(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off")
	for _, name := range oldPresets {
		empty(pg)
		pg.Exec(oldText(t, name))
		pg.Exec("CREATE TABLE messages (id bigint DEFAULT snowguid_next(), n int)")
		traffic := startTraffic(t, pg.DB, "INSERT INTO messages (n) SELECT generate_series(1, 50) RETURNING id")
		traffic.await(t, 5000)
		require.NoError(t, install(t, pg.DB, parse(t, name), worker))
		traffic.await(t, 5000)
		ids := traffic.stop(t)
		assert.Zero(t, repeats(ids), name)
		assert.Equal(t, slices.Max(ids), scalar[guid.ID](t, pg.DB, "SELECT last_value FROM snowguid_last_id"), name)
	}
}

func TestChangingTheWorkerUnderLoadFailsNoCallAndRepeatsNoID(t *testing.T) {
	t.Parallel()
	pg, l := sqltest.Postgres(t, "fsync=off"), guid.Standard()
	reinstall(t, pg, l)
	traffic := startTraffic(t, pg.DB, "SELECT snowguid_next() FROM generate_series(1, 100)")
	for _, next := range []int64{32, 1023, 0} {
		require.NoError(t, install(t, pg.DB, l, next))
		traffic.await(t, 5000)
		assert.Equal(t, next, decode(t, l, one(t, pg.DB)).Worker)
	}
	assert.Zero(t, repeats(traffic.stop(t)))
}

// The clock was ahead, so the former worker has used the present tick already.
func TestACallThatWaitsForAChangeOfWorkerGetsTheNewOne(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off")
	clock := pg.FakeClock()
	for _, name := range []string{narrow, narrowWide} {
		l := parse(t, name)
		clock.Set(time.Second)
		reinstall(t, pg, l)
		before := take(t, pg.DB, 200)
		clock.Set(0)
		change, caller, result := begin(t, pg.DB), connect(t, pg.DB), make(chan []guid.ID)
		exec(t, change, "ALTER SEQUENCE snowguid_last_id RESTART")
		require.NoError(t, install(t, change, l, 5))
		go func() {
			ids, err := query(t.Context(), caller, selectIDs, 1)
			assert.NoError(t, err)
			result <- ids
		}()
		awaitWaiters(t, pg.DB, 1)
		require.NoError(t, change.Commit())
		ids := <-result
		require.Len(t, ids, 1)
		assert.Zero(t, repeats(before, ids), name)
		assert.EqualValues(t, 5, decode(t, l, ids[0]).Worker, name)
		assert.Equal(t, ids[0], scalar[guid.ID](t, caller, "SELECT lastval()"), name)
	}
}

// The new worker is just below the former, so after a full tick the sequence holds the former's bits.
func TestACallThatWaitsGetsTheNewWorkerAfterAFullTick(t *testing.T) {
	t.Parallel()
	pg, l := sqltest.Postgres(t, "fsync=off"), parse(t, narrowWide)
	reinstall(t, pg, l)
	change, result := begin(t, pg.DB), make(chan []guid.ID)
	require.NoError(t, install(t, change, l, worker-1))
	overflow := l.MinID(time.Now().Add(time.Minute)) | worker<<l.SequenceBits
	scalar[guid.ID](t, change, "SELECT setval('snowguid_last_id', $1)", overflow)
	go func() {
		ids, err := query(t.Context(), pg.DB, selectIDs, 1)
		assert.NoError(t, err)
		result <- ids
	}()
	awaitWaiters(t, pg.DB, 1)
	require.NoError(t, change.Commit())
	ids := <-result
	require.Len(t, ids, 1)
	assert.EqualValues(t, worker-1, decode(t, l, ids[0]).Worker)
}

func TestOrdinaryCallsDoNotReadTheFunctionsSource(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off")
	owner := role(pg, "owner", pg.Addr)
	pg.Exec("REVOKE EXECUTE ON FUNCTION pg_get_functiondef FROM PUBLIC")
	for _, name := range narrowLayouts {
		empty(pg)
		l := parse(t, name)
		require.NoError(t, install(t, owner, l, workerIn(l)))
		assert.IsIncreasing(t, take(t, owner, 20), name) // fills several ticks
	}
}

func TestUpgradeGoesOnAboveTheLastID(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t, "fsync=off")
	clock := pg.FakeClock()
	for _, name := range oldPresets {
		for _, next := range []int64{worker, 5, 500} {
			l := parse(t, name)
			empty(pg)
			clock.Set(time.Hour)
			pg.Exec(oldText(t, name))
			last := slices.Max(take(t, pg.DB, 300))
			clock.Set(0)
			require.NoError(t, install(t, pg.DB, l, next))
			id := one(t, pg.DB)
			assert.Greater(t, id, last, name)
			assert.WithinDuration(t, decode(t, l, last).Time, decode(t, l, id).Time, 2*l.Tick, name)
			assert.Equal(t, next, decode(t, l, id).Worker, name)
		}
	}
}

// A call that is already inside the old function would go on with the old sequences.
func TestACallThatAnUpgradeOvertakesFails(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	pg.Exec(oldText(t, "standard"))
	upgrade := begin(t, pg.DB)
	require.NoError(t, install(t, upgrade, guid.Standard(), worker))
	result := make(chan error)
	go func() {
		_, err := query(t.Context(), pg.DB, selectIDs, 1)
		result <- err
	}()
	require.Eventually(t, func() bool {
		return scalar[bool](t, pg.DB, "SELECT count(*) > 0 FROM pg_locks WHERE NOT granted")
	}, time.Minute, time.Millisecond)
	require.NoError(t, upgrade.Commit())
	require.ErrorContains(t, <-result, "could not open relation")
	one(t, pg.DB)
}

func TestUpgradeRefusesAnotherLayoutEvenWithoutComments(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	pg.Exec(oldText(t, "standard"))
	pg.Exec("COMMENT ON SEQUENCE snowguid_base IS NULL")
	for _, l := range []guid.Layout{guid.Twitter(), guid.JSSafe()} {
		require.ErrorContains(t, install(t, pg.DB, l, worker), "has another layout")
	}
	require.NoError(t, install(t, pg.DB, guid.Standard(), worker))
	pg.Exec("COMMENT ON SEQUENCE snowguid_last_id IS NULL")
	require.ErrorContains(t, install(t, pg.DB, guid.JSSafe(), worker), "has another layout")
}

func TestUpgradeByASuperuserLeavesEverythingToTheOwner(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	empty(pg)
	owner := role(pg, "owner", pg.Addr)
	exec(t, owner, oldText(t, "standard"))
	last := one(t, owner)
	require.NoError(t, install(t, pg.DB, guid.Standard(), worker))
	assert.Greater(t, one(t, owner), last)
	require.NoError(t, install(t, owner, guid.Standard(), worker))
}
