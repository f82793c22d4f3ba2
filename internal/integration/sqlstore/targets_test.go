package sqlstore

import (
	"context"
	"database/sql"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/go-sql-driver/mysql"
	_ "github.com/jackc/pgx/v5/stdlib"
	_ "github.com/lib/pq"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

const (
	ms       = time.Millisecond
	patience = time.Minute
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // a default: these tests mostly wait
	_ = mysql.SetLogger(&mysql.NopLogger{})
	slog.SetDefault(slog.New(slog.DiscardHandler))
	os.Exit(m.Run())
}

// A target is a kind of database, and a way to reach it.
type target struct {
	name, driver string
	dialect      sqlstore.Dialect
	settings     string // for the DSN
	pooled       bool
}

var (
	pgx     = target{name: "pgx", driver: "pgx", dialect: sqlstore.Postgres}
	pq      = target{name: "pq", driver: "postgres", dialect: sqlstore.Postgres}
	mariadb = target{name: "mysql", driver: "mysql", dialect: sqlstore.MySQL}
	sqlite  = target{name: "sqlite", driver: "sqlite", dialect: sqlstore.SQLite}

	servers = []target{pgx, pq, mariadb}
	direct  = []target{pgx, pq, mariadb, sqlite}
	all     = []target{pgx, pq, mariadb, sqlite,
		{"pgbouncer-pgx", "pgx", sqlstore.Postgres, "&default_query_exec_mode=exec", true},
		{"pgbouncer-pq", "postgres", sqlstore.Postgres, "&binary_parameters=yes", true},
		{"mysql-found-rows", "mysql", sqlstore.MySQL, "&clientFoundRows=true&interpolateParams=true", false},
	}
)

// A database is a running target.
type database struct {
	target
	*sqltest.Server
	dsn string
}

func (k target) start(tb testing.TB, settings ...string) database {
	d := database{target: k}
	switch k.dialect {
	case sqlstore.Postgres:
		d.Server = sqltest.Postgres(tb, settings...)
	case sqlstore.MySQL:
		d.Server = sqltest.MySQL(tb, settings...)
	default:
		d.Server = sqltest.SQLite(tb)
	}
	d.dsn = d.DSN() + k.settings
	if k.pooled {
		d.dsn = sqltest.PgBouncer(tb, d.Server).DSN() + k.settings
	}
	return d
}

// on runs a test on a server of its own for each target.
func on(t *testing.T, targets []target, test func(*testing.T, database)) {
	t.Parallel()
	for _, k := range targets {
		t.Run(k.name, func(t *testing.T) {
			t.Parallel()
			test(t, k.start(t))
		})
	}
}

// A check needs a database with no tables, and leaves the server as it was, so checks can share one.
type check struct {
	name string
	run  func(*testing.T, database)
}

func (d database) run(t *testing.T, checks ...check) {
	for _, c := range checks {
		d.dropTables()
		t.Run(c.name, func(t *testing.T) { c.run(t, d) })
	}
}

func (d database) dropTables() {
	d.Exec("DROP TABLE IF EXISTS snowguid_stores")
	d.Exec("DROP TABLE IF EXISTS snowguid_workers")
}

func (d database) script(statements string) {
	for statement := range strings.SplitSeq(strings.TrimSuffix(statements, ";\n"), ";\n") {
		d.Exec(statement)
	}
}

func (d database) open(tb testing.TB, dsn string) *sql.DB {
	db, err := sql.Open(d.driver, dsn)
	require.NoError(tb, err)
	tb.Cleanup(func() { _ = db.Close() })
	return db
}

func (d database) via(p *sqltest.Proxy) string { return strings.Replace(d.dsn, d.Addr, p.Addr, 1) }

func (d database) named(tb testing.TB, db *sql.DB, name string, opts ...sqlstore.Option) *sqlstore.Store {
	store, err := sqlstore.New(db, d.dialect, name, opts...)
	require.NoError(tb, err)
	return store
}

// storeAt returns the store "messages", on a pool of its own.
func (d database) storeAt(tb testing.TB, dsn string, opts ...sqlstore.Option) *sqlstore.Store {
	return d.named(tb, d.open(tb, dsn), "messages", opts...)
}

func (d database) store(tb testing.TB, opts ...sqlstore.Option) *sqlstore.Store {
	return d.storeAt(tb, d.dsn, opts...)
}

func only(worker int64) sqlstore.Option { return sqlstore.WithWorkers(worker, worker) }

var users atomic.Int64

const password = "hunter2-swordfish"

// user makes an account with no rights, and returns its name in a GRANT and its DSN.
func (d database) user() (grantee, dsn string) {
	name := fmt.Sprint("app", users.Add(1))
	if grantee = name; d.dialect == sqlstore.MySQL {
		grantee += "@'127.0.0.1'"
		d.Exec("CREATE USER " + grantee + " IDENTIFIED BY '" + password + "'")
		d.Exec("GRANT SHOW VIEW ON test.* TO " + grantee) // with no right at all it cannot connect
	} else {
		d.Exec("CREATE USER " + name + " PASSWORD '" + password + "'")
		d.Exec("REVOKE CREATE ON SCHEMA public FROM PUBLIC") // the default from PostgreSQL 15 on
	}
	return grantee, d.DSNFor(d.Addr, name, password)
}

// contents returns every row of each table that exists.
func (d database) contents(t *testing.T) map[string][]string {
	found := map[string][]string{}
	for _, table := range []string{"snowguid_stores", "snowguid_workers"} {
		rows, err := d.DB.Query("SELECT * FROM " + table + " ORDER BY 1, 2")
		if err != nil {
			require.Regexp(t, "does not exist|doesn't exist|no such table", err.Error())
			continue
		}
		defer func() { _ = rows.Close() }()
		columns, err := rows.Columns()
		require.NoError(t, err)
		for found[table] = []string{}; rows.Next(); {
			values, pointers := make([]string, len(columns)), make([]any, len(columns))
			for i := range values {
				pointers[i] = &values[i]
			}
			require.NoError(t, rows.Scan(pointers...))
			found[table] = append(found[table], strings.Join(values, "|"))
		}
		require.NoError(t, rows.Err())
	}
	return found
}

// refuses checks that Acquire fails for a cause, and changes nothing.
func (d database) refuses(t *testing.T, store guid.Store, cause string, opts ...guid.Option) error {
	t.Helper()
	before := d.contents(t)
	_, err := guid.Acquire(within(t, patience), store, opts...)
	require.Error(t, err)
	assert.Regexp(t, cause, err.Error())
	assert.Equal(t, before, d.contents(t))
	return err
}

func within(tb testing.TB, d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(tb.Context(), d)
	tb.Cleanup(cancel)
	return ctx
}

// use takes a generator through its whole life, and returns an ID of it.
func use(t *testing.T, store guid.Store) guid.ID {
	t.Helper()
	g, err := guid.Acquire(within(t, patience), store)
	require.NoError(t, err)
	id, err := g.Next(t.Context())
	require.NoError(t, err)
	require.NoError(t, g.Close())
	return id
}

func claim(t *testing.T, store guid.Store) guid.Lease {
	t.Helper()
	lease, err := store.Claim(within(t, patience), guid.Standard(), time.Now())
	require.NoError(t, err)
	return lease
}

func workerOf(lease guid.Lease) int64 {
	worker, _, _ := lease.Info()
	return worker
}

// nextMark is what a holder would ask for now.
func nextMark(lease guid.Lease) time.Time {
	_, _, window := lease.Info()
	return time.Now().Add(window).Truncate(ms).UTC()
}

func renew(t *testing.T, lease guid.Lease) error {
	return lease.Extend(within(t, patience), nextMark(lease))
}

func list(t *testing.T, store guid.ManagedStore) []guid.WorkerInfo {
	t.Helper()
	workers, err := store.Workers(t.Context())
	require.NoError(t, err)
	return workers
}
