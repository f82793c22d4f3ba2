package sqlstore

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
)

func TestSessionSettings(t *testing.T) {
	on(t, servers, func(t *testing.T, d database) {
		d.run(t,
			check{"TimeZoneDoesNotMatter", timeZoneDoesNotMatter},
			check{"SerializableByDefault", serializableByDefault},
			check{"RightsAreFewAndNamedWhenMissing", rights},
			check{"WrongPasswordIsNotShown", wrongPassword},
			check{"TLSFaultIsShown", tlsFaultIsShown},
		)
		if d.dialect == sqlstore.MySQL {
			d.run(t, check{"AutocommitOffIsRefused", autocommitOff}, check{"NamesSurviveLatin1", namesSurviveLatin1})
		} else {
			d.run(t, check{"HiddenTimelineIsNoObstacle", hiddenTimeline}, check{"FailureToReadTheTimelineIsAnError", timelineFailure})
		}
	})
}

func timeZoneDoesNotMatter(t *testing.T, d database) {
	zones := []string{"&timezone=Pacific/Kiritimati", "&timezone=America/St_Johns"}
	if d.dialect == sqlstore.MySQL {
		zones = []string{"&time_zone=%27%2B13:00%27", "&time_zone=%27-03:30%27&parseTime=true"}
	}
	east, west := d.storeAt(t, d.dsn+zones[0], sqlstore.WithWorkers(0, 0)), d.storeAt(t, d.dsn+zones[1], sqlstore.WithWorkers(0, 0))
	assert.Less(t, use(t, east), use(t, west))
	claim(t, west)
	assert.Equal(t, guid.WorkerHeld, list(t, east)[0].State)
}

func serializableByDefault(t *testing.T, d database) {
	if d.dialect == sqlstore.MySQL {
		d.Exec("SET GLOBAL TRANSACTION ISOLATION LEVEL SERIALIZABLE")
		defer d.Exec("SET GLOBAL TRANSACTION ISOLATION LEVEL REPEATABLE READ")
	} else {
		d.dsn += "&default_transaction_isolation=serializable"
	}
	d.run(t, check{"FirstStarts", firstStartsRace}, check{"Claims", racingClaimsHaveOneWinner})
}

func autocommitOff(t *testing.T, d database) {
	db := d.open(t, d.dsn+"&autocommit=0")
	store := d.named(t, db, "messages")
	_ = d.refuses(t, store, "autocommit off")
	use(t, d.store(t))
	_ = d.refuses(t, store, "autocommit off")
	assert.Len(t, list(t, store), 1)
	assert.Zero(t, db.Stats().OpenConnections, "a connection went back to the pool in a transaction")
}

func namesSurviveLatin1(t *testing.T, d database) {
	claim(t, d.named(t, d.open(t, d.dsn), "雪", sqlstore.WithWorkers(0, 0)))
	assert.Len(t, list(t, d.named(t, d.open(t, d.dsn+"&charset=latin1"), "雪")), 1)
}

func rights(t *testing.T, d database) {
	user, dsn := d.user()
	store := d.storeAt(t, dsn, sqlstore.WithWorkers(0, 0))
	if d.dialect == sqlstore.MySQL { // it does not say whether a table exists to those who may not read it
		d.Exec("GRANT SELECT ON test.* TO " + user)
	}
	_ = d.refuses(t, store, "the tables cannot be created.* denied")
	if d.dialect == sqlstore.MySQL {
		d.Exec("REVOKE SELECT ON test.* FROM " + user)
		store = d.storeAt(t, dsn, sqlstore.WithWorkers(0, 0)) // a session keeps its rights on a database
	}

	d.script(d.dialect.Schema())
	grant := func(right string, tables ...string) {
		for _, table := range tables {
			d.Exec("GRANT " + right + " ON snowguid_" + table + " TO " + user)
		}
	}
	_ = d.refuses(t, store, "denied.*snowguid_")
	grant("SELECT", "stores", "workers")
	assert.Empty(t, list(t, store))
	_ = d.refuses(t, store, "denied.*snowguid_workers")
	grant("INSERT", "stores", "workers")
	use(t, d.store(t, sqlstore.WithWorkers(0, 0)))
	_ = d.refuses(t, store, "denied.*snowguid_workers")
	grant("UPDATE", "workers")
	use(t, store)
	use(t, d.named(t, d.open(t, dsn), "a new name"))

	d.dsn = dsn // the same rights do for a new history, and for a holder's pause
	lease := claim(t, store)
	d.Exec("TRUNCATE snowguid_workers")
	d.passPause(t)
	require.NoError(t, renew(t, lease))
	d.requirePause(t)
}

func hiddenTimeline(t *testing.T, d database) {
	user, dsn := d.user()
	d.Exec("GRANT CREATE ON SCHEMA public TO " + user)
	d.Exec("REVOKE EXECUTE ON FUNCTION pg_current_wal_lsn FROM PUBLIC")
	defer d.Exec("GRANT EXECUTE ON FUNCTION pg_current_wal_lsn TO PUBLIC")
	d.Exec("REVOKE EXECUTE ON FUNCTION pg_control_system FROM PUBLIC")
	defer d.Exec("GRANT EXECUTE ON FUNCTION pg_control_system TO PUBLIC")
	d.dsn = dsn
	use(t, d.store(t))
	d.Restore(d.Dump())
	d.requirePause(t)
}

// A function earlier in the search path makes just that query fail, as a timeout might.
func timelineFailure(t *testing.T, d database) {
	use(t, d.store(t))
	d.Exec("CREATE FUNCTION public.pg_current_wal_lsn() RETURNS pg_lsn LANGUAGE plpgsql AS 'BEGIN RAISE query_canceled; END'")
	defer d.Exec("DROP FUNCTION public.pg_current_wal_lsn")
	_ = d.refuses(t, d.storeAt(t, d.dsn+"&search_path=public,pg_catalog"), "query_canceled")
}

func TestSQLiteSyncsItsWritesAndRestoresTheSetting(t *testing.T) {
	t.Parallel()
	d := sqlite.start(t)
	d.script(d.dialect.Schema())
	d.Exec("CREATE TABLE levels (level INTEGER)")
	d.Exec("CREATE TRIGGER spy AFTER UPDATE ON snowguid_workers BEGIN INSERT INTO levels SELECT synchronous FROM pragma_synchronous; END")
	db := d.open(t, d.dsn+"&_pragma=synchronous(OFF)&_pragma=journal_mode(WAL)")
	db.SetMaxOpenConns(1)
	use(t, d.named(t, db, "messages"))
	var during, after int
	require.NoError(t, db.QueryRow("SELECT min(level), synchronous FROM levels, pragma_synchronous").Scan(&during, &after))
	assert.Equal(t, []int{3, 0}, []int{during, after}, "EXTRA, then OFF again")
}

func TestSQLiteLockIsWaitedForAndNamed(t *testing.T) {
	t.Parallel()
	d := sqlite.start(t)
	d.DB.SetMaxOpenConns(1)
	store := d.store(t)
	d.Exec("BEGIN EXCLUSIVE")
	_, err := guid.Acquire(within(t, time.Second), store)
	require.ErrorContains(t, err, "database is locked")
	time.AfterFunc(100*ms, func() { _, _ = d.DB.Exec("ROLLBACK") })
	use(t, store)
}

func TestSQLiteFileThatIsReadOnly(t *testing.T) {
	t.Parallel()
	d := sqlite.start(t)
	store := d.storeAt(t, strings.Replace(d.dsn, "mode=rwc", "mode=ro", 1))
	_ = d.refuses(t, store, "readonly")
	use(t, d.store(t))
	_ = d.refuses(t, store, "readonly")
	assert.Len(t, list(t, store), 1)
}
