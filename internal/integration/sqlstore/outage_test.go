package sqlstore

import (
	"context"
	"database/sql"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/pool"
	"github.com/snowguid/snowguid/internal/sqltest"
)

func TestOutages(t *testing.T) {
	on(t, servers, func(t *testing.T, d database) {
		d.run(t,
			check{"DownServerIsNamed", downServerIsNamed},
			check{"DeadConnectionsAreSkipped", deadConnectionsAreSkipped},
			check{"SilentServerEndsWithTheContext", silentServer},
			check{"LostReplyKeepsTheLease", lostReplyKeepsTheLease},
			check{"LostReplyKeepsTheClaim", lostReplyKeepsTheClaim},
			check{"ConnectionLimitIsWaitedFor", connectionLimit},
		)
		if d.dialect == sqlstore.MySQL {
			d.run(t,
				check{"RootDoesNotWriteToAReadOnlyServer", rootOnAReadOnlyServer},
				check{"ReadOnlyServerCostsFewConnections", readOnlyCostsFewConnections},
				check{"ConflictsAreTriedAgain", conflictsAreTriedAgain},
			)
		}
	})
}

// fill gives db several idle connections.
func fill(t *testing.T, db *sql.DB) {
	const n = 5
	db.SetMaxIdleConns(n)
	for range n {
		conn, err := db.Conn(t.Context())
		require.NoError(t, err)
		defer func() { _ = conn.Close() }()
	}
}

func downServerIsNamed(t *testing.T, d database) {
	d.Kill()
	_, err := guid.Acquire(within(t, patience), d.store(t))
	d.Run()
	require.ErrorContains(t, err, "refused")
	assert.Empty(t, d.contents(t))
}

func deadConnectionsAreSkipped(t *testing.T, d database) {
	db := d.open(t, d.dsn)
	store := d.named(t, db, "messages")
	lease := claim(t, store)
	fill(t, db)
	d.Kill()
	d.Run()
	require.NoError(t, lease.Release(t.Context(), time.Time{}))
	assert.Equal(t, guid.WorkerFree, list(t, store)[0].State)
}

// There are more attempts than a store has requests in flight, so none may keep its turn.
func silentServer(t *testing.T, d database) {
	p := sqltest.NewProxy(t, d.Server)
	db := d.open(t, d.via(p))
	store := d.named(t, db, "messages")
	fill(t, db)
	p.Silent.Store(true)
	for range 10 {
		_, err := guid.Acquire(within(t, 50*ms), store)
		require.ErrorIs(t, err, context.DeadlineExceeded)
		require.ErrorContains(t, err, "no answer")
	}
	assert.Empty(t, d.contents(t))
	p.Silent.Store(false)
	use(t, store)
}

func lostReplyKeepsTheLease(t *testing.T, d database) {
	p := sqltest.NewProxy(t, d.Server)
	store := d.storeAt(t, d.via(p))
	lease := claim(t, store)
	mark := nextMark(lease)
	for range 3 {
		p.LoseReply(pool.Holder())
		require.Error(t, lease.Extend(t.Context(), mark))
		require.Eventually(t, func() bool { return list(t, store)[0].Mark.Equal(mark) }, patience, ms, "only the reply was to be lost")
	}
	require.NoError(t, renew(t, lease))
}

func lostReplyKeepsTheClaim(t *testing.T, d database) {
	p := sqltest.NewProxy(t, d.Server)
	p.LoseReply(pool.Holder())
	use(t, d.storeAt(t, d.via(p), sqlstore.WithWorkers(0, 0)))
	assert.EqualValues(t, 1, p.Lost.Load())
}

func connectionLimit(t *testing.T, d database) {
	user, dsn := d.user()
	d.script(d.dialect.Schema())
	d.Exec("GRANT ALL ON snowguid_stores TO " + user)
	d.Exec("GRANT ALL ON snowguid_workers TO " + user)
	d.Exec("ALTER USER " + user + map[sqlstore.Dialect]string{sqlstore.Postgres: " CONNECTION LIMIT 1", sqlstore.MySQL: " WITH MAX_USER_CONNECTIONS 1"}[d.dialect])
	hog := d.open(t, dsn)
	require.NoError(t, hog.Ping())
	time.AfterFunc(300*ms, func() { _ = hog.Close() })
	claim(t, d.storeAt(t, dsn))
}

func rootOnAReadOnlyServer(t *testing.T, d database) {
	store := d.store(t)
	d.Exec("SET GLOBAL read_only = ON")
	_ = d.refuses(t, store, "read-only")
	d.Exec("SET GLOBAL read_only = OFF")
	lease := claim(t, store)

	d.Exec("SET GLOBAL read_only = ON")
	before := d.contents(t)
	_ = d.refuses(t, store, "read-only")
	require.ErrorContains(t, renew(t, lease), "read-only")
	assert.Equal(t, before, d.contents(t))
	d.Exec("SET GLOBAL read_only = OFF")
	require.NoError(t, renew(t, lease))
}

func readOnlyCostsFewConnections(t *testing.T, d database) {
	db := d.open(t, d.dsn)
	lease := claim(t, d.named(t, db, "messages"))
	fill(t, db)
	d.Exec("SET GLOBAL read_only = ON")
	defer d.Exec("SET GLOBAL read_only = OFF")
	opened, began := d.counter(t, "Connections"), time.Now()
	for range 100 {
		require.ErrorContains(t, renew(t, lease), "read-only")
	}
	assert.LessOrEqual(t, d.counter(t, "Connections")-opened, 1+int(time.Since(began)/(5*time.Second)))
	assert.Equal(t, 5, db.Stats().Idle, "the application keeps its connections")
}

func (d database) counter(t *testing.T, name string) (n int) {
	require.NoError(t, d.DB.QueryRow("SHOW GLOBAL STATUS LIKE '"+name+"'").Scan(&name, &n))
	return n
}

// A trigger gives each session's first insert the error that a cluster would.
func conflictsAreTriedAgain(t *testing.T, d database) {
	for _, code := range []string{"3101", "1020"} {
		d.dropTables()
		use(t, d.store(t, only(0)))
		d.Exec("CREATE TRIGGER conflict BEFORE INSERT ON snowguid_workers FOR EACH ROW IF @failed IS NULL THEN " +
			"SET @failed = 1; SIGNAL SQLSTATE 'HY000' SET MYSQL_ERRNO = " + code + "; END IF")
		db := d.open(t, d.dsn)
		claim(t, d.named(t, db, "messages", only(1)))
		var failed bool
		require.NoError(t, db.QueryRow("SELECT @failed").Scan(&failed))
		assert.True(t, failed)
	}
}

// With these settings nothing else writes the log for ten seconds.
func TestCommitsSurviveACrashWithSynchronousCommitOff(t *testing.T) {
	t.Parallel()
	d := pgx.start(t, "synchronous_commit=off", "wal_writer_delay=10s")
	for _, d.target = range []target{pgx, pq} {
		db := d.open(t, d.dsn)
		db.SetMaxOpenConns(1)
		store := d.named(t, db, d.name)
		lease := claim(t, store)
		d.Kill()
		d.Run()
		require.Len(t, list(t, store), 1)

		mark := nextMark(lease)
		require.NoError(t, lease.Extend(t.Context(), mark))
		var setting string
		require.NoError(t, db.QueryRow("SHOW synchronous_commit").Scan(&setting))
		assert.Equal(t, "off", setting, "the session's own setting")
		d.Kill()
		d.Run()
		assert.Equal(t, mark, list(t, store)[0].Mark)
	}
}
