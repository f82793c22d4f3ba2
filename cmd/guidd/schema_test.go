//go:build unix

package main

import (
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
		{path: "a,b", tablesIn: "a", storeIn: "b"},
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
				if c.path == "a,b" && c.storeIn == "b" {
					assert.Empty(t, workersOf(t, "-store", strings.Replace(address, "a%2Cb", "a", 1)), "there is no second store")
				}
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
		finder := &schemaFinder{db: pg.DB, path: "ids", name: name, log: slog.New(slog.NewTextHandler(&log, nil))}
		pooled, err := database{db: pg.DB, dialect: sqlstore.Postgres, login: finder.find}.target(name, sqlstore.WithWorkers(0, 7))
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

	direct := &schemaFinder{db: pg.Open(pg.Driver, pg.DSN()+"&search_path=ids"), path: "ids", name: "old", log: slog.Default()}
	schema, err := direct.find(t.Context())
	require.NoError(t, err)
	assert.Equal(t, "ids", schema, "a direct connection keeps to its path, as the library's does")

	reserveWithLibrary(t, pg.DB, sqlstore.Postgres, "old", sqlstore.WithSchema("ids"))
	_, err = (&schemaFinder{db: pg.DB, path: "ids,public", name: "old", log: slog.Default()}).find(t.Context())
	require.ErrorContains(t, err, `["ids" "public"]`)

	reserveWithLibrary(t, pg.DB, sqlstore.Postgres, "restored", sqlstore.WithSchema("public"))
	finder := &schemaFinder{db: pg.DB, path: "ids", name: "restored", log: slog.New(slog.DiscardHandler)}
	for range 2 {
		schema, err = finder.find(t.Context())
		require.NoError(t, err)
		assert.Empty(t, schema, "a restore does not move a store that was off the path")
		pg.Exec("DROP TABLE IF EXISTS snowguid_stores, snowguid_workers")
	}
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

func TestPathWithTwoStoresIsRefused(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	pg.Exec("CREATE SCHEMA app; CREATE USER ids PASSWORD 'hunter2'")
	reserveWithLibrary(t, pg.DB, sqlstore.Postgres, "messages")
	reserveWithLibrary(t, pg.DB, sqlstore.Postgres, "messages", sqlstore.WithSchema("app"))
	_, stderr, status := guidd("workers", "-store", pg.DSN()+"&search_path=app,public")
	assert.Regexp(t, `^1 .*\["app" "public"\]; say which with a search_path of one schema`, fmt.Sprint(status, " ", stderr))
	assert.Len(t, workersOf(t, "-store", pg.DSN()+"&search_path=public"), 1)
	_, stderr, _ = guidd("workers", "-store", pg.DSN()+"&search_path=%22$user%22,%20public")
	assert.Contains(t, stderr, `["app" "public"]`, "the default path chooses neither")

	pg.Exec("GRANT ALL ON SCHEMA app TO ids; GRANT ALL ON ALL TABLES IN SCHEMA app TO ids")
	_, stderr, _ = guidd("workers", "-name", "another", "-store", pg.DSNFor(pg.Addr, "ids", "hunter2")+"&search_path=app,public")
	assert.Contains(t, stderr, `["app" "public"]`, "the store may be in the tables that this user cannot read")
}

func TestRestoreWhileGuiddWaitsMakesNoSecondStore(t *testing.T) {
	t.Parallel()
	pg := sqltest.Postgres(t)
	pg.Exec("CREATE SCHEMA app")
	reserveWithLibrary(t, pg.DB, sqlstore.Postgres, "messages")
	address := pg.DSN() + "&search_path=app,public"
	store, err := (&location{&address, "messages", slog.Default()}).resolve(1, 1, true)
	require.NoError(t, err)
	s := newSupervisor(store.open, guid.Standard(), clock.New(), slog.New(slog.DiscardHandler))
	_, err = s.acquire(t.Context())
	require.ErrorIs(t, err, guid.ErrNoWorker)

	pg.Exec("DROP TABLE snowguid_stores, snowguid_workers")
	g, err := s.acquire(t.Context())
	require.NoError(t, err)
	t.Cleanup(func() { _ = g.Close() })
	assert.Empty(t, workersOf(t, "-store", pg.DSN()+"&search_path=app"))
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
