package sqlstore

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	pgxdriver "github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
)

func assertNoPassword(t *testing.T, text string) {
	t.Helper()
	assert.NotRegexp(t, "hunter2|swordfish", text)
}

// failures returns the text of all that an unusable store's methods return, and of all that they wrap.
func failures(t *testing.T, store *sqlstore.Store) string {
	_, acquireErr := guid.Acquire(within(t, patience), store)
	_, listErr := store.Workers(t.Context())
	var text strings.Builder
	for _, err := range []error{acquireErr, listErr, store.Reset(t.Context(), 0, false)} {
		require.Error(t, err)
		for ; err != nil; err = errors.Unwrap(err) {
			fmt.Fprintf(&text, "%+v\n", err)
		}
	}
	return text.String()
}

type syncBuffer struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (b *syncBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.Write(p)
}

func (b *syncBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.text.String()
}

// The password is changed under a holder, so that the failure reaches the log too.
func wrongPassword(t *testing.T, d database) {
	const denied = "password authentication failed|Access denied"
	user, dsn := d.user()
	d.script(d.dialect.Schema())
	d.Exec("GRANT ALL ON snowguid_stores TO " + user)
	d.Exec("GRANT ALL ON snowguid_workers TO " + user)
	db, log := d.open(t, dsn), new(syncBuffer)
	store := d.named(t, db, "messages", sqlstore.WithWindow(3*time.Second))
	g, err := guid.Acquire(t.Context(), store, guid.WithLogger(slog.New(slog.NewTextHandler(log, nil))))
	require.NoError(t, err)
	d.Exec("ALTER USER " + user + map[sqlstore.Dialect]string{sqlstore.Postgres: " PASSWORD", sqlstore.MySQL: " IDENTIFIED BY"}[d.dialect] + " 'new'")
	db.SetMaxIdleConns(0)
	require.Eventually(t, func() bool { return strings.Contains(log.String(), "could not be renewed") }, patience, 10*ms)

	text := failures(t, store)
	assert.Regexp(t, denied, text)
	assertNoPassword(t, fmt.Sprint(text, g.Close(), log))
}

func tlsFaultIsShown(t *testing.T, d database) {
	_, dsn := d.user()
	causes := map[string]string{strings.NewReplacer("sslmode=disable", "sslmode=require", "tls=false", "tls=true").Replace(dsn): "(?i)tls|ssl"}
	if d.dialect == sqlstore.Postgres {
		missing := filepath.Join(t.TempDir(), "missing.pem")
		causes[strings.Replace(dsn, "disable", "verify-full", 1)+"&sslrootcert="+missing] = "missing.pem|SSL is not enabled"
	}
	for dsn, cause := range causes {
		text := failures(t, d.storeAt(t, dsn))
		assert.Regexp(t, cause, text)
		assertNoPassword(t, text)
	}
}

// A URL with a wrong scheme is read as keywords. Those before it keep the driver from its default host.
func TestMalformedPostgresDSNIsNotShown(t *testing.T) {
	t.Parallel()
	d := pgx.start(t)
	host, port, err := net.SplitHostPort(d.Addr)
	require.NoError(t, err)
	keywords := "host=" + host + " port=" + port + " user=postgres dbname=test sslmode=disable "
	for _, d.target = range []target{pgx, pq} {
		for _, dsn := range []string{
			"postgres://app:hunter2%zzswordfish@" + d.Addr + "/test",
			"postgres://app:hunter2 swordfish%@" + d.Addr + "/test",
			"postgres://" + host + ":hunter2/swordfish@" + d.Addr + "/test",
			"postgres://" + d.Addr + "/test?password=hunter2&swordfish%zz=%zz&port=x",
			keywords + "postgress://app:hunter2-swordfish@" + d.Addr + "/test",
			keywords + "postgresql+asyncpg://app:hunter2-swordfish@" + d.Addr + "/test?sslmode=disable",
			keywords + "password=hunter2 swordfish",
			keywords + "password=hunter2 swordfish dbname=test",
			keywords + "password='hunter2 swordfish",
			keywords + "password = hunter2-swordfish connect_timeout=soon",
		} {
			t.Run(d.name, func(t *testing.T) { assertNoPassword(t, failures(t, d.storeAt(t, dsn))) })
		}
	}

	// pgx ends a password at its first @, and takes the rest for the host.
	d.target = pgx
	config, err := pgxdriver.ParseConfig("postgres://app:hunter2@swordfish@" + d.Addr + "/test")
	require.NoError(t, err)
	config.LookupFunc = func(_ context.Context, host string) ([]string, error) {
		return nil, &net.DNSError{Err: "no such host", Name: host}
	}
	db := stdlib.OpenDB(*config)
	defer func() { _ = db.Close() }()
	assertNoPassword(t, failures(t, d.named(t, db, "messages")))
}

// This driver parses a string in sql.Open, so only those that it misreads get as far as the store.
func TestMalformedMySQLDSNIsNotShown(t *testing.T) {
	t.Parallel()
	d := mariadb.start(t)
	for _, dsn := range []string{
		"app:" + password + "tcp(" + d.Addr + ")/test",
		"mysql://app:" + password + "@tcp(" + d.Addr + ")/test",
		"user=app password=" + password + " tcp(" + d.Addr + ")/test",
	} {
		assertNoPassword(t, failures(t, d.storeAt(t, dsn)))
	}
	_, err := sql.Open(d.driver, "user=app password="+password)
	assert.Error(t, err)
}
