package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

// replica returns a copy of d that will hear of no later commit.
func (d database) replica() database {
	d.Server = d.Replica()
	d.dsn = d.DSN()
	d.Lag()
	return d
}

func claimMany(t *testing.T, store guid.Store, n int) (workers []int64) {
	for range n {
		workers = append(workers, workerOf(claim(t, store)))
	}
	return workers
}

var sixWorkers = sqlstore.WithWorkers(0, 5)

func TestPoolThatLeadsToAReplicaHeals(t *testing.T) {
	on(t, []target{pgx, pq}, func(t *testing.T, d database) {
		p := sqltest.NewProxy(t, d.Server)
		db := d.open(t, d.via(p))
		store := d.named(t, db, "messages")
		lease := claim(t, store)
		replica := d.replica()
		require.NoError(t, lease.Extend(t.Context(), nextMark(lease))) // so the replica's token is stale
		p.Point(replica.Server)
		db.SetMaxIdleConns(0)

		fill(t, db)
		_ = replica.refuses(t, store, "read-only")
		err := lease.Extend(t.Context(), nextMark(lease))
		require.ErrorContains(t, err, "read-only")
		require.NotErrorIs(t, err, guid.ErrLeaseLost)
		assert.Len(t, list(t, store), 1)

		fill(t, db)
		p.Point(d.Server)
		require.NoError(t, lease.Extend(t.Context(), nextMark(lease)))
	})
}

// Each step claims all that the conditions in docs/sql.md allow, and then one more.
func TestPromotionThatLosesCommits(t *testing.T) {
	t.Parallel()
	first := pgx.start(t)
	// Worker 0 has just expired as far as the replica knows, but may have been renewed since.
	claim(t, first.store(t, sqlstore.WithWorkers(0, 0)))
	first.Exec("UPDATE snowguid_workers SET mark_ms = mark_ms - 125000")
	second := first.replica()
	second.Promote()

	lost := claimMany(t, first.store(t, sixWorkers), 3)
	assert.ElementsMatch(t, []int64{1, 3, 5}, lost)
	assert.ElementsMatch(t, []int64{2, 4}, claimMany(t, second.store(t, sixWorkers), 2))

	third := second.replica()
	third.Promote()
	assert.Contains(t, lost, workerOf(claim(t, second.store(t, sixWorkers))), "the limit: a half has run out")
	assert.Contains(t, lost, workerOf(claim(t, third.store(t, sixWorkers))), "the limit: a second promotion within the window")
	assert.Zero(t, claimMany(t, third.store(t, sixWorkers), 3)[2], "the unreleased worker goes last")
}

// A backup has the half of the server that it came from, so only waiting protects a lost claim.
// The holder's clock is as fast as it may be, and the newcomer's as slow.
func TestWindowAndTwoSkewsOutlastALostClaim(t *testing.T) {
	t.Parallel()
	const window, skew, slack = time.Second, time.Second, 10 * ms
	d := sqlite.start(t)
	store := d.store(t, sqlstore.WithWindow(window), sqlstore.WithMaxSkew(skew))
	_, err := store.Claim(t.Context(), guid.Standard(), time.Now().Add(skew-slack))
	require.NoError(t, err)
	stopped, mark := time.Now(), list(t, store)[0].Mark
	d.dropTables()

	time.Sleep(time.Until(stopped.Add(window + 2*skew)))
	_, err = store.Claim(t.Context(), guid.Standard(), mark.Add(-slack))
	require.ErrorIs(t, err, guid.ErrClockRollback, "a clock that could repeat an ID is refused")
}

func TestMySQLDrawsFromTheHalfOfItsServerID(t *testing.T) {
	t.Parallel()
	d := mariadb.start(t, "--server-id=7")
	assert.ElementsMatch(t, []int64{1, 3, 5}, claimMany(t, d.store(t, sixWorkers), 3))
	d.dropTables()
	d.Exec("SET GLOBAL server_id = 4294967294")
	assert.ElementsMatch(t, []int64{0, 2, 4}, claimMany(t, d.store(t, sixWorkers), 3))
}

// A route is a connector that takes the next of its DSNs each time, and then stays with the last.
type route struct {
	driver driver.Driver
	dsns   []string
}

func (r *route) Driver() driver.Driver { return r.driver }

func (r *route) Connect(context.Context) (driver.Conn, error) {
	dsn := r.dsns[0]
	if len(r.dsns) > 1 {
		r.dsns = slices.Delete(r.dsns, 0, 1)
	}
	return r.driver.Open(dsn)
}

func TestClaimThatStraddlesAPromotionChoosesAgain(t *testing.T) {
	t.Parallel()
	old := pgx.start(t)
	use(t, old.store(t))
	promoted := old.replica()
	promoted.Promote()
	db := sql.OpenDB(&route{old.DB.Driver(), []string{old.dsn, promoted.dsn}})
	defer func() { _ = db.Close() }()
	db.SetMaxIdleConns(0)
	assert.Zero(t, workerOf(claim(t, old.named(t, db, "messages")))%2)
}

func TestHolderCarriesOnAfterAPromotion(t *testing.T) {
	t.Parallel()
	old := pgx.start(t)
	p := sqltest.NewProxy(t, old.Server)
	store := old.storeAt(t, old.via(p))
	current, stale := claim(t, store), claim(t, store)
	promoted := old.replica()
	require.NoError(t, stale.Extend(t.Context(), nextMark(stale)))
	unheardOf := claim(t, store)
	old.Kill()
	promoted.Promote()
	p.Point(promoted.Server)

	for _, lease := range []guid.Lease{current, stale, unheardOf} {
		require.NoError(t, lease.Extend(t.Context(), nextMark(lease)))
	}
	assert.Len(t, list(t, store), 3)
}
