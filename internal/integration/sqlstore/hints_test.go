package sqlstore

import (
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

func wrongDialectIsNamed(t *testing.T, d database) {
	names := map[sqlstore.Dialect]string{sqlstore.Postgres: "Postgres", sqlstore.MySQL: "MySQL", sqlstore.SQLite: "SQLite"}
	for dialect, name := range names {
		if dialect != d.dialect {
			store, err := sqlstore.New(d.open(t, d.dsn), dialect, "messages")
			require.NoError(t, err)
			_ = d.refuses(t, store, fmt.Sprintf("the dialect is sqlstore.%s, but this database needs sqlstore.%s: .", name, names[d.dialect]))
		}
	}
}

func statementsNeedNoSetting(t *testing.T, d database) {
	db := d.open(t, d.dsn)
	for range 2 {
		for _, statement := range d.dialect.Statements() {
			_, err := db.Exec(statement)
			require.NoError(t, err)
		}
	}
	assert.Equal(t, map[string][]string{"snowguid_stores": {}, "snowguid_workers": {}}, d.contents(t))
	use(t, d.store(t))
}

// The pooler takes its two server sessions in turn, so a statement is prepared in one and run in the other.
func TestPoolersErrorNamesTheDriversSetting(t *testing.T) {
	on(t, []target{pgx, pq}, func(t *testing.T, d database) {
		d.script(d.dialect.Schema())
		pooler := sqltest.PgBouncer(t, d.Server)
		tx, err := pooler.DB.Begin()
		require.NoError(t, err)
		pooler.Exec("SELECT 1")
		require.NoError(t, tx.Rollback())
		for range 3 { // each client meets what the one before has left
			_ = d.refuses(t, d.storeAt(t, pooler.DSN()), "prepared statement.*add default_query_exec_mode=exec .* binary_parameters=yes")
		}
	})
}
