package recipes

import (
	"context"
	"database/sql"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/snowguid/snowguid/guid"
	"github.com/snowguid/snowguid/guid/filestore"
	"github.com/snowguid/snowguid/guid/sqlstore"
	"github.com/snowguid/snowguid/internal/sqltest"
)

// The shell recipes of docs/plain-sql.md are run in internal/integration/sqlfunction.

func createFunction(ctx context.Context, db *sql.DB) error {
	text, err := sqlstore.PostgresFunction(guid.Standard(), 1000)
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, text)
	return err
}

func reserveForFunction(ctx context.Context, store guid.ManagedStore) error {
	err := store.Reserve(ctx, guid.Standard(), 1000, "snowguid_next()")
	return err
}

func TestPlainSQL(t *testing.T) {
	s := sqltest.Postgres(t)
	for range 2 {
		require.NoError(t, createFunction(t.Context(), s.DB))
	}
	s.Exec(pageBlock(t, "plain-sql.md", "Setting up", "sql"))
	var id guid.ID
	require.NoError(t, s.DB.QueryRow("INSERT INTO messages (body) VALUES ('hello') RETURNING id").Scan(&id))
	parts, err := guid.Standard().Decode(id)
	require.NoError(t, err)
	assert.EqualValues(t, 1000, parts.Worker)
}

func TestReservingTheFunctionsWorkerInAStoreElsewhere(t *testing.T) {
	store, err := filestore.New(t.TempDir(), 0, 1023)
	require.NoError(t, err)
	for range 2 {
		require.NoError(t, reserveForFunction(t.Context(), store))
	}
	workers, err := store.Workers(t.Context())
	require.NoError(t, err)
	require.Len(t, workers, 1)
	assert.EqualValues(t, 1000, workers[0].Worker)
	assert.Equal(t, guid.WorkerReserved, workers[0].State)
}

func TestSelectingByTimeInPlainSQL(t *testing.T) {
	s := sqltest.Postgres(t)
	require.NoError(t, createFunction(t.Context(), s.DB))
	setup, query, _ := strings.Cut(pageBlock(t, "plain-sql.md", "Selecting by time", "sql"), "\n\n")
	s.Exec(setup)
	var made time.Time
	var body, plan string
	require.NoError(t, s.DB.QueryRow(query).Scan(&made, &body))
	assert.WithinDuration(t, time.Now(), made, time.Minute)
	assert.Equal(t, "hello", body)
	require.NoError(t, s.DB.QueryRow("EXPLAIN (FORMAT JSON) "+query).Scan(&plan))
	assert.Equal(t, []string{`"events_later"`}, regexp.MustCompile(`"events_(later|2025)"`).FindAllString(plan, -1))
}
