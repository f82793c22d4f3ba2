package sqlstore_test

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/sqlstore"
)

// An unreachable database counts the attempts to connect to it.
type unreachable struct {
	driver.Connector
	attempts int
}

var errUnreachable = errors.New("unreachable")

func (u *unreachable) Connect(context.Context) (driver.Conn, error) {
	u.attempts++
	return nil, errUnreachable
}

func openUnreachable(t *testing.T) (*sql.DB, *unreachable) {
	u := new(unreachable)
	db := sql.OpenDB(u)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	return db, u
}

func TestNewDoesNoIO(t *testing.T) {
	db, server := openUnreachable(t)
	store, err := sqlstore.New(db, sqlstore.Postgres, "messages")
	require.NoError(t, err)
	assert.Zero(t, server.attempts)

	_, err = guid.Acquire(t.Context(), store)
	require.ErrorIs(t, err, errUnreachable)
	require.ErrorContains(t, err, `sqlstore "messages"`)
	assert.Equal(t, 1, server.attempts)
}

func TestBadArgumentsAreRefused(t *testing.T) {
	db, _ := openUnreachable(t)
	_, err := sqlstore.New(nil, sqlstore.Postgres, "messages")
	require.ErrorContains(t, err, "the database is nil")
	for _, d := range []sqlstore.Dialect{0, sqlstore.SQLite + 1} {
		_, err = sqlstore.New(db, d, "messages")
		require.ErrorContains(t, err, "the dialect is not")
		assert.Empty(t, d.Schema())
		assert.Empty(t, d.Statements())
	}
	for _, name := range []string{"", strings.Repeat("é", 128), "\xff", "a\x00b"} {
		_, err = sqlstore.New(db, sqlstore.Postgres, name)
		require.ErrorContains(t, err, "the name must be", "%q", name)
	}
}

func TestBadOptionsAreRefused(t *testing.T) {
	db, _ := openUnreachable(t)
	for _, c := range []struct {
		option sqlstore.Option
		want   string
	}{
		{nil, "an option is nil"},
		{sqlstore.WithWorkers(-1, 3), "-1..3 is not a range"},
		{sqlstore.WithWorkers(4, 3), "4..3 is not a range"},
		{sqlstore.WithWindow(0), "must be positive"},
		{sqlstore.WithMaxSkew(-time.Second), "must be positive"},
		{sqlstore.WithWindow(1500 * time.Microsecond), "whole milliseconds"},
		{sqlstore.WithWindow(24 * time.Hour), "add up to more than 24h"},
		{sqlstore.WithMaxSkew(time.Duration(math.MaxInt64).Truncate(time.Second)), "add up to more than 24h"},
	} {
		_, err := sqlstore.New(db, sqlstore.MySQL, "messages", c.option)
		assert.ErrorContains(t, err, c.want)
	}
}

func TestWorkersOutsideTheLayoutAreRefusedBeforeAnyIO(t *testing.T) {
	db, server := openUnreachable(t)
	store, err := sqlstore.New(db, sqlstore.SQLite, "messages", sqlstore.WithWorkers(0, 1024))
	require.NoError(t, err)
	_, err = guid.Acquire(t.Context(), store)
	require.ErrorIs(t, err, guid.ErrInvalidWorker)
	assert.Zero(t, server.attempts)
}

func TestSchemaIsPinned(t *testing.T) {
	for name, d := range map[string]sqlstore.Dialect{"postgres": sqlstore.Postgres, "mysql": sqlstore.MySQL, "sqlite": sqlstore.SQLite} {
		pinned, err := os.ReadFile("../../testdata/sqlstore-v1/" + name + ".sql")
		require.NoError(t, err)
		assert.Equal(t, string(pinned), d.Schema())
	}
}
