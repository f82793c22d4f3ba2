// Package sqltest runs real SQL servers on loopback for tests.
//
// It imports no driver: the test registers "pgx" or "postgres", "mysql" or "sqlite". A missing
// program skips the test, or fails it if SNOWGUID_NO_SKIP is set. The superuser, postgres or root,
// has no password; every other user's is checked. Under root the servers run as nobody, who must be
// able to reach their binaries and the temporary directory.
package sqltest

import (
	"context"
	"database/sql"
	"net/url"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/internal/testserver"
)

// Server is one database server. It stops, and its data is deleted, when its test ends.
type Server struct {
	Driver, Addr string
	DB           *sql.DB // for the test's own statements, as the superuser in database "test"

	tb              testing.TB
	superuser, port string
	dir             string
	account         *account
	command         []string // nil for SQLite
	process         *process // nil while the server is down
	settings        []string // PostgreSQL's, which its replicas inherit
}

func newServer(tb testing.TB, driver, superuser string) *Server {
	s := &Server{Driver: driver, tb: tb, superuser: superuser, port: testserver.FreePort(tb)}
	s.Addr = "127.0.0.1:" + s.port
	s.makeDir()
	s.DB = s.Open(driver, s.DSN())
	tb.Cleanup(s.Remove)
	return s
}

// SQLite returns an empty database in a file. Its DSN leaves every setting at the driver's default.
func SQLite(tb testing.TB) *Server {
	s := &Server{Driver: "sqlite", tb: tb, dir: tb.TempDir()}
	s.DB = s.Open(s.Driver, s.DSN()+"&_pragma=busy_timeout(10000)")
	require.NoError(tb, s.DB.Ping())
	return s
}

// DSN names database "test" as the superuser. It ends in a query, so "&key=value" can be added.
func (s *Server) DSN() string { return s.DSNFor(s.Addr, s.superuser, "") }

// DSNFor is DSN for another user, or through a proxy at addr. SQLite has no use for the arguments.
func (s *Server) DSNFor(addr, user, password string) string {
	switch s.Driver {
	case "sqlite":
		file := url.URL{Path: filepath.ToSlash(s.path("test.db"))}
		return "file:" + file.EscapedPath() + "?mode=rwc"
	case "mysql":
		return user + ":" + password + "@tcp(" + addr + ")/test?tls=false"
	default:
		return "postgres://" + url.UserPassword(user, password).String() + "@" + addr + "/test?sslmode=disable"
	}
}

// Open returns a pool with default settings, which is closed when the test ends.
func (s *Server) Open(driver, dsn string) *sql.DB {
	s.tb.Helper()
	db, err := sql.Open(driver, dsn)
	require.NoError(s.tb, err)
	s.tb.Cleanup(func() { _ = db.Close() })
	return db
}

// Exec runs a statement as the superuser.
func (s *Server) Exec(statement string) {
	s.tb.Helper()
	_, err := s.DB.Exec(statement)
	require.NoError(s.tb, err, statement)
}

// await repeats a query until it gives true.
func (s *Server) await(query string) {
	s.tb.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	var ok bool
	var err error
	for ctx.Err() == nil && s.process.running() {
		if err = s.DB.QueryRowContext(ctx, query).Scan(&ok); err == nil && ok {
			return
		}
		time.Sleep(5 * time.Millisecond)
	}
	p := s.process
	s.Kill()
	s.tb.Fatalf("%s never held (error: %v). The server's log:\n%s", query, err, &p.log)
}
