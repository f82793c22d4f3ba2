package sqlstore

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// withoutTimeline returns d as a role that may not read the timeline, as on Aurora.
func (d database) withoutTimeline() database {
	d.Exec("CREATE ROLE app LOGIN PASSWORD '" + password + "'")
	d.Exec("GRANT CREATE ON SCHEMA public TO app")
	d.Exec("REVOKE EXECUTE ON FUNCTION pg_current_wal_lsn FROM PUBLIC")
	return d.asApp()
}

func (d database) asApp() database {
	d.dsn = d.DSNFor(d.Addr, "app", password)
	return d
}

func TestPromotionIsNoticedWithoutTheTimeline(t *testing.T) {
	on(t, []target{pgx, pq}, func(t *testing.T, old database) {
		old = old.withoutTimeline()
		use(t, old.store(t, only(9)))
		promoted := old.replica().asApp()
		lost := old.loseClaims(t)
		promoted.Promote()
		promoted.requireOtherHalf(t, lost)

		promoted.Kill()
		promoted.Run()
		promoted.requirePause(t) // a restart looks the same
	})
}

// The setting stands for Neon's, which names a branch. Neon restarts a server whenever it has been idle.
func TestNeonBranchIsANewHistoryAndARestartIsNot(t *testing.T) {
	t.Parallel()
	for name, hide := range map[string]bool{"TimelineIsOne": false, "TimelineIsWithheld": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := pgx.start(t)
			if hide {
				d = d.withoutTimeline()
			}
			d.Exec("ALTER DATABASE test SET neon.timeline_id = '4543be3daeab2ed4e58a285cbb8dd1fc'")
			use(t, d.store(t, only(9)))
			d.Kill()
			d.Run()
			lost := d.loseClaims(t)
			d.Exec("DELETE FROM snowguid_workers WHERE name = 'messages'")
			d.Exec("ALTER DATABASE test SET neon.timeline_id = 'de200bd42b49cc1814412c7e592dd6e9'")
			d.requireOtherHalf(t, lost)
		})
	}
}

// Any change would make every store pause when its users upgrade.
func TestIdentityOfAnOrdinaryPostgresIsPinned(t *testing.T) {
	t.Parallel()
	d := pgx.start(t)
	use(t, d.store(t))
	var identity string
	var database, file, system int64
	require.NoError(t, d.DB.QueryRow("SELECT holder, oid::bigint, pg_relation_filenode('snowguid_workers')::bigint, system_identifier "+
		"FROM snowguid_workers, pg_database, pg_control_system() WHERE name = '' AND datname = 'test'").Scan(&identity, &database, &file, &system))
	assert.Equal(t, fmt.Sprintf("%d %d %d 00000001", database, file, system), identity)
}
