package sqlstore

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"os"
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
		store := d.named(t, db, "messages", sqlstore.WithWindow(time.Second), sqlstore.WithMaxSkew(3*time.Second))
		lease := claim(t, store)
		replica := d.replica()
		require.NoError(t, renew(t, lease)) // so the replica's token is stale
		p.Point(replica.Server)
		db.SetMaxIdleConns(0)

		fill(t, db)
		_ = replica.refuses(t, store, "read-only")
		err := renew(t, lease)
		require.ErrorContains(t, err, "read-only")
		require.NotErrorIs(t, err, guid.ErrLeaseLost)
		assert.Len(t, list(t, store), 1)

		fill(t, db)
		db.SetMaxOpenConns(db.Stats().Idle)
		p.Point(d.Server)
		time.Sleep(500 * ms) // an eighth of window + skew, after which it tries a new connection again
		require.NoError(t, renew(t, lease))
		assert.Equal(t, 1, db.Stats().Idle, "those to the replica are gone")
	})
}

// loseClaims claims the whole half of six workers that d draws from.
func (d database) loseClaims(t *testing.T) []int64 { return claimMany(t, d.store(t, sixWorkers), 3) }

// requireOtherHalf checks that d pauses, and then takes every worker but the lost ones.
func (d database) requireOtherHalf(t *testing.T, lost []int64) (claimed []int64) {
	t.Helper()
	d.passPause(t)
	claimed = claimMany(t, d.store(t, sixWorkers), 3)
	require.ElementsMatch(t, []int64{0, 1, 2, 3, 4, 5}, slices.Concat(lost, claimed))
	return claimed
}

// promotion returns a promoted PostgreSQL, and the claims that it never heard of.
func promotion(t *testing.T) (promoted database, lost []int64) {
	old := pgx.start(t)
	use(t, old.store(t, only(9)))
	promoted = old.replica()
	lost = old.loseClaims(t)
	promoted.Promote()
	return promoted, lost
}

func TestPromotionThatLosesCommits(t *testing.T) {
	t.Parallel()
	second, lost := promotion(t)
	second.requireOtherHalf(t, lost)
	assert.Contains(t, lost, workerOf(claim(t, second.store(t, sixWorkers))), "the limit: a half has run out")
}

// The second server never grants a claim, so the third must still avoid the first one's half.
func TestTwoPromotionsWithinAPause(t *testing.T) {
	t.Parallel()
	second, lost := promotion(t)
	second.requirePause(t)
	second.Exec("UPDATE snowguid_workers SET floor_ms = floor_ms + 60000 WHERE name = '' AND floor_ms > 0") // time for a slow copy
	second.Exec("DELETE FROM snowguid_stores WHERE format = 0")
	third := second.replica()
	third.Promote()
	third.requireOtherHalf(t, lost)
}

func needMariaDB(t *testing.T) {
	if os.Getenv("SNOWGUID_MYSQLD") != "" {
		t.Skip("uses statements that only MariaDB has")
	}
}

func TestMariaDBPromotionBetweenOddServerIDs(t *testing.T) {
	needMariaDB(t)
	t.Parallel()
	old, promoted := mariadb.start(t, "--log-bin", "--server-id=1"), mariadb.start(t, "--server-id=3")
	use(t, old.store(t, only(9)))
	promoted.Follow(old.Server)
	promoted.Lag()
	lost := old.loseClaims(t)
	promoted.Promote()
	promoted.requireOtherHalf(t, lost)
}

// A change of server_id stands for another writer of a cluster, or for a switch to it and back.
func TestServerThatReturnsChangesHalfAndIsPausedOnlyOnce(t *testing.T) {
	t.Parallel()
	d := mariadb.start(t, "--server-id=1")
	half := func() int64 { return workerOf(claim(t, d.store(t))) % 2 }
	halves := []int64{half()}
	d.age()
	d.Exec("SET GLOBAL server_id = 3")
	d.passPause(t)
	for _, id := range []string{"3", "1", "3", "1"} {
		d.Exec("SET GLOBAL server_id = " + id)
		halves = append(halves, half())
	}
	d.Exec("SET GLOBAL server_id = 5")
	d.passPause(t)
	halves = append(halves, half())
	for _, id := range []string{"3", "3", "1"} { // 3 last had the half that 5 has
		d.Exec("SET GLOBAL server_id = " + id)
		halves = append(halves, half())
	}
	assert.Equal(t, []int64{1, 0, 1, 0, 1, 0, 1, 1, 0}, halves)

	d.Exec("SET GLOBAL server_id = 5")
	last := half()
	d.Exec("TRUNCATE snowguid_workers")
	d.passPause(t)
	assert.NotEqual(t, last, half())
}

func TestBlueGreenKeepsReplicating(t *testing.T) {
	t.Parallel()
	blue, green := pgx.start(t, "wal_level=logical"), pgx.start(t)
	use(t, blue.store(t, only(9)))
	blue.age()
	finish := green.Subscribe(blue.Server)
	green.requireOtherHalf(t, []int64{1, 3, 5})
	assert.ElementsMatch(t, []int64{1, 3, 5}, blue.loseClaims(t))
	blue.Exec("VACUUM FULL snowguid_workers") // a history of blue's, whose rows travel too
	blue.requirePause(t)
	finish()
	assert.Len(t, list(t, green.store(t)), 7)
	claim(t, green.store(t))
}

// A route is a connector that takes the next of its DSNs each time, and then stays with the last.
type route struct {
	driver driver.Driver
	dsns   []string
}

// routed returns a pool whose every request takes the next of dsns.
func (d database) routed(t *testing.T, dsns ...string) *sql.DB {
	db := sql.OpenDB(&route{d.DB.Driver(), dsns})
	t.Cleanup(func() { _ = db.Close() })
	db.SetMaxIdleConns(0)
	return db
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
	for range 2 { // before the new history has been recorded, and during its pause
		_, err := old.named(t, old.routed(t, old.dsn, promoted.dsn), "messages").Claim(t.Context(), guid.Standard(), time.Now())
		require.ErrorContains(t, err, paused)
	}
}

// MariaDB lets a session have a server_id of its own.
func TestRequestsMayAlternateBetweenTheWritersOfACluster(t *testing.T) {
	needMariaDB(t)
	t.Parallel()
	first := mariadb.start(t)
	use(t, first.store(t))
	first.age()
	second := first
	second.dsn += "&server_id=2"
	second.passPause(t)
	use(t, first.named(t, first.routed(t, slices.Repeat([]string{first.dsn, second.dsn}, 50)...), "messages", only(0)))
}

func TestHolderCarriesOnAfterAPromotion(t *testing.T) {
	t.Parallel()
	old := pgx.start(t)
	p := sqltest.NewProxy(t, old.Server)
	store := old.storeAt(t, old.via(p))
	current, stale := claim(t, store), claim(t, store)
	promoted := old.replica()
	require.NoError(t, renew(t, stale))
	unheardOf := claim(t, store)
	old.Kill()
	promoted.Promote()
	p.Point(promoted.Server)

	for _, lease := range []guid.Lease{current, stale, unheardOf} {
		require.NoError(t, renew(t, lease))
	}
	assert.Len(t, list(t, store), 3)
}
