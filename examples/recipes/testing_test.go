package recipes

import (
	"context"
	"database/sql"
	"strings"
	"testing"
	"time"

	_ "github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

func createStoreTables(ctx context.Context, db *sql.DB) error {
	for _, statement := range sqlstore.MySQL.Statements() {
		if _, err := db.ExecContext(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// finishTemplate closes the generator that made the template's rows, and empties the store.
func finishTemplate(ctx context.Context, template *sql.DB, g *guid.GUID) error {
	if err := g.Close(); err != nil {
		return err
	}
	_, err := template.ExecContext(ctx, "TRUNCATE snowguid_stores, snowguid_workers")
	return err
}

// An impatientStore fails the test where Acquire would wait.
type impatientStore struct {
	guid.Store
	t *testing.T
}

func (s impatientStore) Claim(ctx context.Context, l guid.Layout, now time.Time) (guid.Lease, error) {
	lease, err := s.Store.Claim(ctx, l, now)
	require.NoError(s.t, err)
	return lease, nil
}

func acquireAtOnce(t *testing.T, db *sql.DB, dialect sqlstore.Dialect) *guid.GUID {
	store, err := sqlstore.New(db, dialect, "messages")
	require.NoError(t, err)
	g, err := guid.Acquire(t.Context(), impatientStore{store, t})
	require.NoError(t, err)
	return g
}

func onEachDialect(t *testing.T, test func(*testing.T, *sqltest.Server, sqlstore.Dialect)) {
	t.Run("postgres", func(t *testing.T) { test(t, sqltest.Postgres(t, "fsync=off"), sqlstore.Postgres) })
	t.Run("mysql", func(t *testing.T) { test(t, sqltest.MySQL(t), sqlstore.MySQL) })
	t.Run("sqlite", func(t *testing.T) { test(t, sqltest.SQLite(t), sqlstore.SQLite) })
}

func TestStoreTablesAreCreatedWithoutMultiStatements(t *testing.T) {
	s := sqltest.MySQL(t)
	require.NoError(t, createStoreTables(t.Context(), s.DB))
	s.Exec("SELECT * FROM snowguid_stores, snowguid_workers")
	require.NoError(t, acquireAtOnce(t, s.DB, sqlstore.MySQL).Close())
}

func TestTestsThatWipeBothTablesOrRollBackDoNotWait(t *testing.T) {
	onEachDialect(t, func(t *testing.T, s *sqltest.Server, dialect sqlstore.Dialect) {
		wipe := func() { s.Exec("DELETE FROM snowguid_stores"); s.Exec("DELETE FROM snowguid_workers") }
		g := acquireAtOnce(t, s.DB, dialect)
		wipe()
		require.NoError(t, g.Close())
		require.NoError(t, acquireAtOnce(t, s.DB, dialect).Close())
		wipe()

		s.Exec("CREATE TABLE messages (id BIGINT PRIMARY KEY)")
		s.DB.SetMaxOpenConns(1) // so the transaction leaves the store no connection
		for range 2 {
			g := acquireAtOnce(t, s.DB, dialect)
			tx, err := s.DB.Begin()
			require.NoError(t, err)
			id, err := g.Next(t.Context())
			require.NoError(t, err)
			_, err = tx.Exec("INSERT INTO messages VALUES (" + id.String() + ")")
			require.NoError(t, err)
			require.NoError(t, tx.Rollback())
			require.NoError(t, g.Close())
		}
	})
}

func TestClonesOfAFinishedTemplateDoNotWait(t *testing.T) {
	s := sqltest.Postgres(t, "fsync=off")
	open := func(name string) *sql.DB {
		return s.Open(s.Driver, strings.Replace(s.DSN(), "/test?", "/"+name+"?", 1))
	}
	s.Exec("CREATE DATABASE seeded")
	template := open("seeded")
	g := acquireAtOnce(t, template, sqlstore.Postgres)
	seed, err := g.Next(t.Context())
	require.NoError(t, err)
	require.NoError(t, finishTemplate(t.Context(), template, g))
	require.NoError(t, template.Close())

	for _, clone := range []string{"first", "second"} {
		s.Exec("CREATE DATABASE " + clone + " TEMPLATE seeded")
		g := acquireAtOnce(t, open(clone), sqlstore.Postgres)
		id, err := g.Next(t.Context())
		require.NoError(t, err)
		assert.Greater(t, id, seed)
		require.NoError(t, g.Close())
	}
}
