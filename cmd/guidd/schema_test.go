//go:build unix

package main

import (
	"context"
	"database/sql"
	"fmt"
	"log/slog"
	"net/url"
	"strings"
	"testing"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

// reserveWithLibrary reserves worker 1 as a program does that uses the library, and makes the store if it must.
func reserveWithLibrary(t *testing.T, db *sql.DB, dialect sqlstore.Dialect, name string, opts ...sqlstore.Option) {
	store, err := sqlstore.New(db, dialect, name, opts...)
	require.NoError(t, err)
	require.NoError(t, store.Reserve(t.Context(), guid.Standard(), 1, "library"))
}

func TestSearchPathOpensTheStoreThatTheLibraryWould(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	for i, c := range []struct{ path, tablesIn, storeIn string }{
		{path: "a"}, {path: "A"}, {path: `"A"`}, {path: `"a, ""b"`}, {path: "missing, b, a"}, {path: "$user,a"}, {path: `"$user", a`},
		{path: "a,b", tablesIn: "b"}, {path: "a,b", storeIn: "b"}, {path: "a", storeIn: "b"},
		{path: `"$user", public`, storeIn: "b"}, // the default path, under which a store is found by its name
	} {
		t.Run(fmt.Sprintf("%+v", c), func(t *testing.T) {
			for _, first := range []string{"guidd", "library"} {
				database := fmt.Sprint(first, i)
				pg.Exec("CREATE DATABASE " + database)
				address := strings.Replace(pg.DSN(), "/test", "/"+database, 1) + "&search_path=" + strings.ReplaceAll(url.QueryEscape(c.path), "+", "%20")
				db := pg.Open(pg.Driver, address)
				_, err := db.Exec(`CREATE SCHEMA a; CREATE SCHEMA b; CREATE SCHEMA "A"; CREATE SCHEMA "a, ""b"; CREATE SCHEMA postgres`)
				require.NoError(t, err)
				if c.tablesIn != "" {
					reserveWithLibrary(t, db, sqlstore.Postgres, "another", sqlstore.WithSchema(c.tablesIn))
				}
				if c.storeIn != "" {
					reserveWithLibrary(t, db, sqlstore.Postgres, "messages", sqlstore.WithSchema(c.storeIn))
				}
				if first == "library" {
					reserveWithLibrary(t, db, sqlstore.Postgres, "messages")
				}
				_, stderr, status := guidd("reserve", "-store", address, "2", "guidd")
				require.Zero(t, status, stderr)
				if first == "guidd" {
					reserveWithLibrary(t, db, sqlstore.Postgres, "messages")
				}
				assert.Len(t, workersOf(t, "-store", address), 2, "%s came first", first)
				require.NoError(t, db.Close())
			}
		})
	}
}

// A pooler does not start a session with the URL's search_path, and so this test's connections do not.
func TestSchemaBehindAPooler(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	pg.Exec("CREATE SCHEMA ids")
	reserveWithLibrary(t, pg.DB, sqlstore.Postgres, "old")
	var log strings.Builder
	open := func(name string) guid.ManagedStore {
		pooled, err := database{db: pg.DB, dialect: sqlstore.Postgres, login: func(ctx context.Context) (string, error) {
			return schemaFor(ctx, pg.DB, "ids", name, slog.New(slog.NewTextHandler(&log, nil)))
		}}.target(name, sqlstore.WithWorkers(0, 7))
		require.NoError(t, err)
		store, err := pooled.open(t.Context())
		require.NoError(t, err)
		return store
	}

	require.NoError(t, open("new").Reserve(t.Context(), guid.Standard(), 2, "pooled"))
	assert.Len(t, workersOf(t, "-store", pg.DSN()+"&search_path=ids", "-name", "new"), 1, "a direct client has the same store")
	assert.Empty(t, log.String())

	workers, err := open("old").Workers(t.Context())
	require.NoError(t, err)
	assert.Len(t, workers, 1, "a store that was made off the path stays in use")
	assert.Regexp(t, `correct the search_path.*\[public\]`, log.String())

	schema, err := schemaFor(t.Context(), pg.Open(pg.Driver, pg.DSN()+"&search_path=ids"), "ids", "old", slog.Default())
	require.NoError(t, err)
	assert.Equal(t, "ids", schema, "a direct connection keeps to its path, as the library's does")
}

func TestGrantThatArrivesWhileGuiddWaitsMakesNoSecondStore(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	pg.Exec("CREATE USER app PASSWORD 'hunter2'; CREATE SCHEMA ids; CREATE SCHEMA earlier; REVOKE CREATE ON SCHEMA public FROM PUBLIC")
	address := pg.DSNFor(pg.Addr, "app", "hunter2") + "&search_path=earlier,ids,public"
	store, err := (&location{&address, "messages", slog.Default()}).resolve(0, 7, true)
	require.NoError(t, err)
	s := newSupervisor(store.open, guid.Standard(), clock.New(), slog.New(slog.DiscardHandler))
	_, err = s.acquire(t.Context())
	require.ErrorContains(t, err, `cannot be created in "public"`)

	acquireFromIDs := func(want int) {
		g, err := s.acquire(t.Context())
		require.NoError(t, err)
		t.Cleanup(func() { _ = g.Close() })
		assert.Len(t, workersOf(t, "-store", pg.DSN()+"&search_path=ids"), want)
	}
	pg.Exec("GRANT ALL ON SCHEMA ids, public TO app")
	acquireFromIDs(1)

	reserveWithLibrary(t, pg.DB, sqlstore.Postgres, "another", sqlstore.WithSchema("earlier"))
	pg.Exec("GRANT ALL ON SCHEMA earlier TO app; GRANT ALL ON ALL TABLES IN SCHEMA earlier TO app")
	acquireFromIDs(2) // once it has held a worker, it stays with that store
}

func TestMySQLDatabaseInOtherCapitalsIsTheSameStore(t *testing.T) {
	t.Parallel()
	my := sqltest.MySQL(t, "--lower-case-table-names=1")
	reserveWithLibrary(t, my.DB, sqlstore.MySQL, "messages")
	before := historiesOf(t, my.DB)
	address := "mysql://root@" + my.Addr + "/TEST"
	start(t, "-store", address, "-workers", "2")
	assert.Len(t, workersOf(t, "-store", address), 2)
	assert.Equal(t, before, historiesOf(t, my.DB), "it is not taken for a copy")
}

func historiesOf(t *testing.T, db *sql.DB) (count int) {
	require.NoError(t, db.QueryRow("SELECT count(*) FROM snowguid_workers WHERE name = ''").Scan(&count))
	return count
}
